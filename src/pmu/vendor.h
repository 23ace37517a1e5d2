/*
 * The processor vendors' event names, from libpfm4. Loading its tables takes longer than the rest
 * of a short run, so it is loaded by the first call here and not at start-up.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* Sets the attr's type and config words. ENOENT if this processor has no such event. */
MUST_CHECK struct pmuscope_error *vendor_event_find(const char *name, struct perf_event_attr *attr);

struct vendor_event {
    const char *table; /* libpfm4's name for the PMU, such as "skl" */
    const char *name;  /* "inst_retired.any_p" */
    const char *description;
};

typedef struct pmuscope_error *vendor_visitor(void *context, const struct vendor_event *event);

/* Visits the events of this machine's processor. */
MUST_CHECK struct pmuscope_error *vendor_event_for_each(vendor_visitor *visit, void *context);
