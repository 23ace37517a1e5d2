/* The event that `record --off-cpu` adds. */
#pragma once

#include "perfdata/recording.h"

#define OFF_CPU_NAME "off-cpu"

/* Whether the event's period is in nanoseconds of waiting, which ended at the sample's time. */
static inline bool recorded_event_is_off_cpu(const struct recorded_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE &&
           event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES &&
           strcmp(event->name, OFF_CPU_NAME) == 0;
}
