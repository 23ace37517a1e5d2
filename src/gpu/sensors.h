/* Power and temperature, from hwmon. Only cards have it; an integrated GPU does not. */
#pragma once

#include "gpu/device.h"

/* The device must be awake. */
void gpu_sensors_read(struct gpu_device *device);
