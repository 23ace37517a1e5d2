/* Why the kernel refused an event. One errno has many causes, so variations are tried. */
#pragma once

#include "pmu/open.h"

enum refusal_cause {
    REFUSED_BY_SECCOMP,
    REFUSED_BY_SECURITY_MODULE,
    REFUSED_BY_PARANOID,    /* kernel.perf_event_paranoid */
    REFUSED_OTHERS_TASK,    /* the target belongs to someone else */
    REFUSED_NO_PERF_EVENTS, /* the kernel is built without them */
    REFUSED_NO_PMU,
    REFUSED_UNKNOWN_EVENT, /* the PMU is there, and does not count this */
    REFUSED_SETTING,       /* it opens without one setting of the attr */
    REFUSED_SCOPE,         /* it opens, but not for a task, or not on this CPU */
    REFUSED_GROUP,         /* it opens alone */
    REFUSED_SAMPLE_RATE,
    REFUSED_FILE_LIMIT,
    REFUSED_NO_TARGET,
    REFUSED_BUSY,
    REFUSED_OTHERWISE,
};

/*
 * "cannot open NAME: CAUSE", with a remedy, and `code`, the errno that the open gave, as its code.
 * `pmus` and `cause` may be NULL; with a NULL `name` the message is the cause alone.
 */
ERROR_RESULT struct pmuscope_error *explain_refusal(const struct pmu_set *pmus, const char *name,
                                                    const struct perf_event_attr *attr,
                                                    struct open_target target, int code,
                                                    enum refusal_cause *cause);

/* Whether no event at all can be opened by this process, whatever its attr. */
bool perf_events_are_forbidden(void);

/* explain_refusal for an event that event_open_quietly could not open. */
ERROR_RESULT struct pmuscope_error *event_explain_refusal(const struct event_list *list,
                                                          size_t index, struct open_target target,
                                                          int code, enum refusal_cause *cause);
