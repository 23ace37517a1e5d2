/* Applies the filters that need no names to the samples of one analysis. */
#pragma once

#include "profile/analysis.h"

struct time_span {
    uint64_t start, end; /* both included */
};

struct selector {
    const struct analysis *analysis;
    const struct sample_filter *filter;
    bool passes_all;
    VECTOR(struct time_span) spans;
};

/* Fails for a filter that this recording cannot answer, such as an event that it lacks. */
MUST_CHECK struct pmuscope_error *selector_init(struct selector *selector,
                                                const struct analysis *analysis);
void selector_free(struct selector *selector);

/* Fixes the time ranges. Call it before the first test. */
MUST_CHECK struct pmuscope_error *selector_start(struct selector *selector,
                                                 uint64_t first_sample_time);

bool selector_has_sample(const struct selector *selector, const struct task_state *task,
                         uint32_t cpu, uint64_t time);
bool selector_has_event(const struct selector *selector, const struct recorded_event *event);
