/* What the user asked of branch stacks. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

enum {
    BRANCH_DEFAULT_DEPTH = 16,
    BRANCH_MAX_DEPTH = 1024,
};

/* The bits of a filter that choose kinds of branch. The others choose privilege, or ask for more.
 */
#define BRANCH_FILTER_KINDS                                                   \
    ((uint64_t)(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL |        \
                PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_CALL | \
                PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_IN_TX |      \
                PERF_SAMPLE_BRANCH_NO_TX | PERF_SAMPLE_BRANCH_COND |          \
                PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_IND_JUMP | \
                PERF_SAMPLE_BRANCH_CALL))
#define BRANCH_FILTER_LEVELS ((uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL)

enum branch_source {
    BRANCH_SOURCE_AUTO,
    BRANCH_SOURCE_HARDWARE,
    BRANCH_SOURCE_SOFTWARE,
};

struct branch_options {
    uint64_t filter; /* PERF_SAMPLE_BRANCH_*, with at least one kind; 0 for no branch stacks */
    enum branch_source source;
    uint64_t depth; /* 0 for the source's own */
};

/* perf's -j syntax, such as "any_call,u". Privilege alone means any branch. */
MUST_CHECK struct pmuscope_error *branch_filter_parse(const char *text, uint64_t *filter);

/* The word for the lowest bit that is set. */
const char *branch_filter_word(uint64_t filter);
