/*
 * When a device may be read. Every read restarts its countdown to suspend, and a read of a
 * suspended one wakes it. So a suspended device is never read, and an idle one is left to rest
 * for long enough to suspend.
 */
#pragma once

#include "gpu/device.h"

/* Samples the GTs if it may, and with `everything` the clients and the sensors as well. */
MUST_CHECK struct pmuscope_error *gpu_device_sample(struct gpu_device *device, bool everything);
