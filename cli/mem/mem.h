/* `mem` builds its result as JSON, and prints its tables from that. docs/ibs.md has the fields. */
#pragma once

#include "profile/memory.h"
#include "support/reading.h"

enum mem_view {
    VIEW_LEVELS,
    VIEW_TLB,
    VIEW_LATENCY,
    VIEW_LINES,
    VIEW_FUNCTIONS,
    VIEW_OBJECTS,
    VIEW_PAGES,
    VIEW_CACHE_LINES,
    VIEW_SHARING,
    VIEW_FETCHES,
    VIEW_COUNT,
};

/* The members of the result, NULL-terminated. */
extern const char *const mem_view_keys[];

struct mem_request {
    unsigned views; /* a bit for each */
    size_t limit;   /* of each ranked list */
};

MUST_CHECK struct pmuscope_error *mem_build_result(struct memory_profile *profile,
                                                   const struct analysis *analysis,
                                                   struct mem_request request, json_t *result);

MUST_CHECK struct pmuscope_error *mem_print_result(const json_t *result, FILE *out);
