/* Sampling a GT's sysfs files. Each sample stands for the time halfway to its neighbours. */
#pragma once

#include "gpu/device.h"

/* The device must be awake. `after_rest` says that nobody watched since the previous sample. */
void gpu_gt_sample(struct gpu_device *device, struct gpu_gt *gt, bool after_rest);

/* Reads nothing: the device is suspended now, and has had no work since `idle_since_ns`. */
void gpu_gt_sample_suspended(struct gpu_device *device, struct gpu_gt *gt, uint64_t idle_since_ns,
                             uint64_t time_ns);

/* Whether sysfs tells when the device works. It does not for a virtual function. */
bool gpu_gts_show_work(const struct gpu_device *device);
