/*
 * The life of an event on the Xe and i915 PMUs, with both designs of frequency counter.
 * Only open, close and unregister may sleep.
 */
#ifndef LAB_DRIVERS_GPU_PMU_H
#define LAB_DRIVERS_GPU_PMU_H

#include "lab/drivers/gpu_counter.h"

/*
 * 1% short of 5 ms. At exactly 5 ms the timer would meet a wave of 7 and 23 ms at the same six
 * points for ever, and never find its mean.
 */
#define GPU_PMU_TICK_NS 4951000ULL

struct gpu_pmu;

/* The lock and the one timer of a PMU. The timer calls gpu_pmu_tick() every GPU_PMU_TICK_NS. */
struct gpu_pmu_platform {
    unsigned long (*lock)(struct gpu_pmu *pmu);
    void (*unlock)(struct gpu_pmu *pmu, unsigned long lock_state);
    void (*start_timer)(struct gpu_pmu *pmu);
    bool (*try_to_stop_timer)(struct gpu_pmu *pmu); /* fails while a tick is under way */
    void (*wait_for_tick)(struct gpu_pmu *pmu);     /* until one that is under way has ended */
    void (*stop_timer)(struct gpu_pmu *pmu);        /* waits likewise */
};

struct gpu_event {
    struct gpu_counter counter;
    u64 reported; /* the total that the event's count already includes */

    /* For a time-weighted frequency, under the PMU's lock. */
    struct gpu_event *next_active;
    u64 integrated_until_ns;
    u64 mhz_seconds;
    u64 spare_mhz_ns;
};

struct gpu_pmu {
    struct gpu_device *device;
    const struct gpu_pmu_platform *platform;

    /* Under the lock. */
    bool registered;
    bool timer_running;
    struct gpu_event *active;
    u64 ticks;
};

/* Returns false for a virtual function, which has no PMU. */
bool gpu_pmu_register(struct gpu_pmu *pmu, struct gpu_device *device,
                      const struct gpu_pmu_platform *platform);

/* Stops the timer and freezes every count. Events that are still open must still be closed. */
void gpu_pmu_unregister(struct gpu_pmu *pmu);

/* Returns 0 or a negative errno. On Xe the event keeps the GPU awake until it is closed. */
int gpu_event_open(struct gpu_pmu *pmu, struct gpu_event *event,
                   const struct gpu_event_request *request);
void gpu_event_close(struct gpu_pmu *pmu, struct gpu_event *event);

/* Reading a started event, and stopping it, return what to add to its count. */
void gpu_event_start(struct gpu_pmu *pmu, struct gpu_event *event);
u64 gpu_event_read(struct gpu_pmu *pmu, struct gpu_event *event);
u64 gpu_event_stop(struct gpu_pmu *pmu, struct gpu_event *event);

/* Returns whether the timer is to fire again. */
bool gpu_pmu_tick(struct gpu_pmu *pmu);

#endif
