/* The load of processes and of engine classes, and the memory of processes, from fdinfo. */
#pragma once

#include "gpu/device.h"

/* The device must be awake. The figures cover the time since the previous call. */
MUST_CHECK struct pmuscope_error *gpu_clients_read(struct gpu_device *device);

/* Reads nothing: the device is suspended now, and has had no work since `idle_since_ns`. */
void gpu_clients_note_suspended(struct gpu_device *device, uint64_t idle_since_ns,
                                uint64_t time_ns);

/* Replaces the parts that stand for processes by empty ones for those that are there now. */
MUST_CHECK struct pmuscope_error *gpu_clients_begin_interval(struct gpu_device *device);
