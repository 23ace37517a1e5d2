/* The rows of a GPU's events. */
#pragma once

#include "gpu/meter.h"
#include "stat/stat.h"

void row_set_frequency(struct stat_row *row, struct gpu_frequency frequency);

/* Idle time and an engine's load as shares; nothing for any other event. */
struct stat_metric gpu_metric(const struct stat_table *table, const struct stat_row *row);
