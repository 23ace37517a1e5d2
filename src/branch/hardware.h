/* Which branch recorder a machine has, and what it demands of an event. */
#pragma once

#include "pmu/event.h"

enum {
    BRS_DEPTH = 16
};

enum branch_hardware_kind {
    BRANCH_HARDWARE_NONE,
    BRANCH_HARDWARE_INTEL_LBR,
    BRANCH_HARDWARE_AMD_LBR,
    BRANCH_HARDWARE_AMD_BRS,
    BRANCH_HARDWARE_OTHER,
};

struct branch_hardware {
    enum branch_hardware_kind kind;
    const char *name; /* such as "AMD BRS" */
    unsigned depth;
};

struct branch_hardware branch_hardware_find(const struct pmu_set *pmus);

/* How often to sample. A period, if not 0, wins. */
struct branch_rate {
    uint64_t period, frequency;
};

/*
 * Makes the list's core events record branch stacks, adding or replacing an event where the
 * hardware needs its own. What had to change is noted in the list's notes. EOPNOTSUPP if the
 * hardware cannot apply the filter.
 */
MUST_CHECK struct pmuscope_error *branch_hardware_configure(const struct branch_hardware *hardware,
                                                            uint64_t filter,
                                                            struct branch_rate rate,
                                                            struct event_list *events);

/* Whether the event says branch_type=no. */
bool branch_term_refuses(const struct event *event);

/* Whether the event only measures time, so that another trigger may stand in for it. */
bool branch_trigger_is_time(const struct perf_event_attr *attr);

/* Whether a recorded event is the one that BRS needs. */
bool branch_trigger_is_brs(const struct perf_event_attr *attr);
