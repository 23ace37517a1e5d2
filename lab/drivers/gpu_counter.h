/* What an event's `config` selects on Xe and on i915, and what each refuses. */
#ifndef LAB_DRIVERS_GPU_COUNTER_H
#define LAB_DRIVERS_GPU_COUNTER_H

#include "lab/drivers/gpu_device.h"

#define GPU_CONFIG_GT_SHIFT 60

#define XE_CONFIG_EVENT_MASK 0xfffU
#define XE_CONFIG_INSTANCE_SHIFT 12
#define XE_CONFIG_CLASS_SHIFT 20
#define XE_CONFIG_ENGINE_MASK 0xffU
#define XE_CONFIG_FUNCTION_SHIFT 44
#define XE_CONFIG_FUNCTION_MASK 0xffffU

enum xe_event_id {
    XE_GT_C6_RESIDENCY = 0x01,
    XE_ENGINE_ACTIVE_TICKS = 0x02,
    XE_ENGINE_TOTAL_TICKS = 0x03,
    XE_GT_ACTUAL_FREQUENCY = 0x04,
    XE_GT_REQUESTED_FREQUENCY = 0x05,
};

#define I915_CONFIG_SAMPLE_MASK 0xfU
#define I915_CONFIG_INSTANCE_SHIFT 4
#define I915_CONFIG_CLASS_SHIFT 12
#define I915_CONFIG_ENGINE_MASK 0xffU

enum i915_event_id {
    I915_ENGINE_BUSY = 0,
    I915_ENGINE_WAIT = 1,
    I915_ENGINE_SEMA = 2,
    I915_ACTUAL_FREQUENCY = 0x100000,
    I915_REQUESTED_FREQUENCY = 0x100001,
    I915_INTERRUPTS = 0x100002,
    I915_RC6_RESIDENCY = 0x100003,
    I915_SOFTWARE_GT_AWAKE_TIME = 0x100004,
};

enum gpu_quantity {
    GPU_QUANTITY_ACTUAL_MHZ,
    GPU_QUANTITY_REQUESTED_MHZ,
    GPU_QUANTITY_C6_MS,
    GPU_QUANTITY_C6_NS,
    GPU_QUANTITY_AWAKE_NS,
    GPU_QUANTITY_INTERRUPTS,
    GPU_QUANTITY_ENGINE_BUSY_NS,
    GPU_QUANTITY_ENGINE_ACTIVE_TICKS,
    GPU_QUANTITY_ENGINE_TOTAL_TICKS,
    GPU_QUANTITY_STANDSTILL, /* the model has no waits, semaphores or running virtual functions */
};
#define GPU_FREQUENCY_QUANTITIES 2

struct gpu_counter {
    enum gpu_quantity quantity;
    unsigned gt;
    unsigned engine;
    bool needs_forcewake;
};

/* The fields of perf_event_attr that these PMUs look at. */
struct gpu_event_request {
    u64 config;
    int cpu;
    bool samples;
    bool wants_branch_stack;
};

/* Returns 0, or the negative errno with which the driver refuses the request. */
int gpu_counter_select(const struct gpu_device *device, const struct gpu_event_request *request,
                       struct gpu_counter *counter);

static inline bool gpu_counter_is_frequency(const struct gpu_counter *counter)
{
    return counter->quantity < GPU_FREQUENCY_QUANTITIES;
}

/* The present frequency, or a total that only grows. Never sleeps. */
u64 gpu_counter_read(const struct gpu_device *device, const struct gpu_counter *counter);

#endif
