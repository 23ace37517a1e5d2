/* GPU readings for scripts. */
#pragma once

#include "base/json.h"
#include "gpu/reading.h"
#include "stat/prometheus.h"

/* Adds "seconds" and "devices". Only a live reading has processes, cards and states. */
MUST_CHECK struct pmuscope_error *gpu_add_json(json_t *object, const struct gpu_reading *reading,
                                               bool live);

void gpu_write_csv_heading(FILE *out, const char *separator);
MUST_CHECK struct pmuscope_error *gpu_write_csv(FILE *out, const struct gpu_reading *reading,
                                                const char *separator);

MUST_CHECK struct pmuscope_error *gpu_save_prometheus(const struct gpu_reading *reading,
                                                      const char *path);
