/* The events with which this machine can sample memory accesses. */
#pragma once

#include "pmu/event.h"

enum {
    PEBS_MIN_LATENCY_FILTER = 3, /* no load is that fast, so all pass */
    PEBS_MAX_LATENCY_FILTER = 0xffff,
};

/*
 * These add events that sample addresses to a list whose PMUs are set. `min_latency` is 0 for all
 * accesses, else the cycles that a load must exceed. ENOENT if the machine has no such events.
 */

/* ibs_op, or else Intel's load and store events. Sets *filters if they apply `min_latency` in full.
 */
MUST_CHECK struct pmuscope_error *memory_events_add_sampled(struct event_list *list,
                                                            uint64_t min_latency, bool *filters);
MUST_CHECK struct pmuscope_error *memory_events_add_faults(struct event_list *list);

/* The period for an ibs_op event of memory_events_add_sampled, unless the user has set a rate. */
uint64_t memory_events_ibs_period(const struct event *event);
