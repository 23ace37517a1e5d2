/* The driver of one CPU's `cpu` PMU: the counters, and BRS switched around them as a whole. */
#ifndef LAB_DRIVERS_CORE_H
#define LAB_DRIVERS_CORE_H

#include "lab/drivers/brs.h"
#include "lab/drivers/counters.h"

struct core_event {
    struct counter_event counter;
    u64 branch_filter; /* PERF_SAMPLE_BRANCH_*; 0 for an event without branch stacks */
};

struct core_driver {
    struct counters counters;
    struct brs brs;
    /* Delivers a sample, from the interrupt handler. True stops the event: it is throttled. */
    bool (*sample)(struct core_driver *driver, struct core_event *event,
                   const struct perf_branch_entry *branches, unsigned branch_count);
    bool in_interrupt;
    u64 claim_interrupts_until_ns;
};

/* 0, or the negative errno that perf_event_open is to give. */
int core_event_init(struct core_event *event, const struct perf_event_attr *attr, bool has_brs);

void core_driver_init(struct core_driver *driver, struct lab_registers *registers);

/* Between disable_all and enable_all. Events start and stop through counters.h, at any time. */
int core_driver_add(struct core_driver *driver, struct core_event *event);
void core_driver_del(struct core_driver *driver, struct core_event *event);

void core_driver_enable_all(struct core_driver *driver);
void core_driver_disable_all(struct core_driver *driver);

/* True if the interrupt was this PMU's. */
bool core_driver_interrupt(struct core_driver *driver, u64 now_ns);

#endif
