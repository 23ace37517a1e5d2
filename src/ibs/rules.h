/* What the kernel and the hardware demand of an IBS event, and the narrowest way to open one. */
#pragma once

#include <pmuscope/ibs.h>

#include "pmu/open.h"

/* A recording has this fact if some accesses could not become samples; its value says which. */
#define FILTER_FACT "filter"

enum {
    IBS_MIN_LATENCY_FILTER = 128,
    IBS_MAX_LOAD_LATENCY_FILTER = 2048,
};

/* Whether the event is ibs_op or ibs_fetch by name. */
bool ibs_is_explicit(const struct event *event, enum pmuscope_ibs_kind *kind);

/* The PMU that will count the event: its own, or ibs_op for precise cycles. NULL for no IBS. */
const struct pmu *ibs_pmu_of(const struct pmu_set *pmus, const struct event *event);

/*
 * Settles a fixed period (`period`, if not 0 and the event has none) by the hardware's rules, and
 * refuses filters that are out of range or that this processor would ignore.
 */
MUST_CHECK struct pmuscope_error *ibs_apply_rules(const struct pmu *pmu, struct event *event,
                                                  uint64_t period, struct notes *notes);

/* Whether the hardware is asked to drop samples, and with them the periods that they stood for. */
bool ibs_attr_is_filtered(enum pmuscope_ibs_kind kind, const struct perf_event_attr *attr);

/* What had to be given up, or made up for, to open an event. */
struct ibs_scope {
    bool user_only;              /* kernel mode is not allowed */
    bool software_filter;        /* the kernel filters by privilege, after the interrupt */
    bool drop_kernel, drop_user; /* the recorder has to filter by privilege */
    bool all_tasks;              /* the recorder has to keep the target's samples */
    bool needs_kernel_mode;      /* none opens: that mode is not allowed, and cannot be left out */
};

typedef int ibs_trial(const struct perf_event_attr *attr, struct open_target target);

/*
 * Tries scopes from the narrowest on, with `trial` (attr_try), and leaves the first that opens in
 * the event's attr. Returns 0, or the errno of the event as it was asked for.
 */
int ibs_find_scope(const struct pmu *pmu, struct event *event, bool system_wide, ibs_trial *trial,
                   struct ibs_scope *scope);
