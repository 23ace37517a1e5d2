/* The kernel's tracepoints. */
#pragma once

#include "base/notes.h"

/*
 * Opens the root of tracefs, for the caller to close; a format is "events/SYSTEM/NAME/format".
 * Where it is not mounted, root gets a mount that is attached nowhere and ends with the descriptor.
 * `sysfs` is as for pmu_set_create.
 */
MUST_CHECK struct pmuscope_error *tracefs_open(const char *sysfs, int *root);

struct tracepoint {
    const char *system;
    const char *name;
    uint64_t id; /* the attr's config */
};

typedef struct pmuscope_error *tracepoint_visitor(void *context, const struct tracepoint *found);

/* Visits, in order of name, those that match two shell patterns in any letter case. */
MUST_CHECK struct pmuscope_error *tracefs_for_each(int root, const char *system, const char *name,
                                                   tracepoint_visitor *visit, void *context);
