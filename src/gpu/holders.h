/*
 * Finds the processes that have a GPU open. Looking through every descriptor of a thousand
 * processes takes tens of milliseconds, so each is looked at when it is new, again at growing
 * intervals, and when inotify says that somebody has opened a node in /dev/dri.
 */
#pragma once

#include "gpu/device.h"

struct holder_search;

MUST_CHECK struct pmuscope_error *holder_search_create(const char *proc,
                                                       struct holder_search **search);
void holder_search_destroy(struct holder_search *search);

/* The descriptor of the /proc folder. */
int holder_search_proc(const struct holder_search *search);

/* The slow part. Of the devices it reads only the nodes, which never change, so it needs no lock.
 */
MUST_CHECK struct pmuscope_error *holder_search_update(struct holder_search *search,
                                                       const struct gpu_device_list *devices);

/* Gives each device its holders, with the one first that deserves the credit for a shared client.
 */
MUST_CHECK struct pmuscope_error *holder_search_publish(const struct holder_search *search,
                                                        struct gpu_device_list *devices);

/* Whether the descriptor is still on this device. Its number may have gone to another since. */
bool holder_is_current(const struct gpu_device *device, const struct gpu_holder *holder);
