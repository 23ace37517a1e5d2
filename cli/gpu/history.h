/* Each GT's recent frequencies, and their plot. A zeroed history is empty. */
#pragma once

#include <stdio.h>

#include "gpu/reading.h"

enum {
    HISTORY_LENGTH = 512
};

struct history_point {
    float actual_mhz, requested_mhz; /* NaN if unknown */
};

struct gt_history {
    char address[GPU_NAME_SIZE], name[GPU_NAME_SIZE];
    struct history_point points[HISTORY_LENGTH]; /* a ring */
    size_t count;
    double top_mhz;
};

struct gpu_history {
    struct gt_history *items;
    size_t count, capacity;
};

MUST_CHECK struct pmuscope_error *gpu_history_add(struct gpu_history *history,
                                                  const struct gpu_reading *reading);

struct plot_shape {
    size_t rows, columns;
    bool unicode;
};

/* Writes `rows` lines, newest on the right: bars for the actual clock, dots for the request. */
void gpu_history_plot(FILE *out, const struct gt_history *gt, struct plot_shape shape);
