/* A reading as a flat list, for the public interface and for formats that are lists. */
#pragma once

#include <pmuscope/gpu.h>

#include "gpu/reading.h"

struct listed_figure {
    struct pmuscope_gpu_figure figure; /* its texts point into the reading */
    enum gpu_metric metric;
};

struct figure_list {
    struct listed_figure *items;
    size_t count, capacity;
};

/* Adds to the list, unknown figures included. */
MUST_CHECK struct pmuscope_error *gpu_list_figures(const struct gpu_device_reading *device,
                                                   struct figure_list *list);
