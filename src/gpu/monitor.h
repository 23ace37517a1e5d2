/* Watches every Intel GPU from a thread of its own, and gives the figures between two reads. */
#pragma once

#include "base/notes.h"
#include "gpu/device.h"

struct gpu_monitor_options {
    const char *sysfs, *proc; /* NULL for /sys and /proc */
    bool use_pmu;
    bool thrifty; /* for reads about a second or more apart: 43 samples a second, and not 202 */
    /*
     * For a recording: samples every 5 ms, reads clients every 20, and never leaves an awake device
     * to rest, which would hide the start of its next work.
     */
    bool closely;
    struct gpu_listener listener;
};

struct gpu_monitor;

/* ENODEV, saying what it looked for, if there is no Intel GPU. */
MUST_CHECK struct pmuscope_error *gpu_monitor_create(const struct gpu_monitor_options *options,
                                                     struct notes *notes,
                                                     struct gpu_monitor **monitor);
void gpu_monitor_destroy(struct gpu_monitor *monitor);
DEFINE_CLEANUP(gpu_monitor)

/* Since the previous read, or the creation. One thread at a time. Free it even after an error. */
MUST_CHECK struct pmuscope_error *gpu_monitor_read(struct gpu_monitor *monitor,
                                                   struct gpu_reading *reading);
