/* The events that this machine has names for, and whether each really opens. */
#pragma once

#include "pmu/event.h"

enum event_kind {
    EVENT_KIND_HARDWARE,
    EVENT_KIND_CACHE,
    EVENT_KIND_SOFTWARE,
    EVENT_KIND_PMU,
    EVENT_KIND_BREAKPOINT,
    EVENT_KIND_VENDOR,
    EVENT_KIND_TRACEPOINT,
    EVENT_KIND_COUNT,
};

struct catalog_entry {
    enum event_kind kind;
    const char *name;
    const char *other_name;  /* or NULL */
    const char *description; /* or NULL */
    const char *unit;        /* or NULL */
    bool user_only, system_wide;
    const struct pmuscope_error *refusal; /* NULL if it opens */
};

/* The entry lasts for the call. */
typedef struct pmuscope_error *catalog_visitor(void *context, const struct catalog_entry *entry);

struct catalog_query {
    const struct pmu_set *pmus;
    bool (*wants)(void *context, const char *name); /* asked before an event is tried */
    catalog_visitor *visit;
    void *context;
    struct notes *notes; /* hears why a whole kind cannot be listed */
};

MUST_CHECK struct pmuscope_error *catalog_for_each(const struct catalog_query *query,
                                                   enum event_kind kind);
