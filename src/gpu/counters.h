/* The PMU's frequencies and engine loads, in place of those from sysfs and fdinfo. */
#pragma once

#include "base/notes.h"
#include "gpu/device.h"

/* What cannot be opened is noted, and its figures keep their usual source. */
MUST_CHECK struct pmuscope_error *
gpu_counters_open(struct gpu_device *device, const struct pmu_set *pmus, struct notes *notes);

void gpu_counters_poll(struct gpu_device *device);

/* Puts the figures since the previous call into the device's totals. */
void gpu_counters_collect(struct gpu_device *device);
