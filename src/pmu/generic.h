/* The events that have the same name on every machine. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* An attr type that no kernel has, for the times that `stat` measures itself. */
#define EVENT_TYPE_TIME UINT32_C(0x7fffffff)

enum time_event {
    TIME_EVENT_DURATION,
    TIME_EVENT_USER,
    TIME_EVENT_SYSTEM,
};

struct generic_event {
    const char *name;
    const char *other_name; /* or NULL */
    uint32_t type;
    uint64_t config;
};

/* Sets the attr's type and config if the name is a hardware, cache, software or time event's. */
bool generic_event_find(const char *name, struct perf_event_attr *attr);

typedef struct pmuscope_error *generic_visitor(void *context, const struct generic_event *event);

MUST_CHECK struct pmuscope_error *generic_event_for_each(generic_visitor *visit, void *context);

/* Whether the attr names a hardware or cache event, whose upper config bits may name a PMU. */
static inline bool attr_is_generic_hardware(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static inline bool attr_is_software(const struct perf_event_attr *attr, enum perf_sw_ids id)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == id;
}

static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
    return attr_is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
           attr_is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}
