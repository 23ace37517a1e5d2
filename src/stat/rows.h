/* From counters to a table. */
#pragma once

#include "stat/counters.h"

enum stat_span {
    SPAN_LAST_INTERVAL,
    SPAN_WHOLE_RUN,
};

/* Replaces the rows of a table whose times are set. Every run gives the same rows in order. */
MUST_CHECK struct pmuscope_error *rows_fill(const struct counters *counters, enum stat_span span,
                                            struct stat_table *table);
