/* The GPU's part of a report. Both do nothing for a recording without GPU readings. */
#pragma once

#include "base/json.h"
#include "profile/gpu_report.h"

MUST_CHECK struct pmuscope_error *report_print_gpu(const struct gpu_report *report);
MUST_CHECK struct pmuscope_error *report_add_gpu_json(const struct gpu_report *report,
                                                      json_t *result);
