/* Frequency events for a counting run: polled on a thread, and given as means. */
#pragma once

#include "gpu/event.h"
#include "gpu/frequency_counter.h"

struct gpu_meter;

/* With `instant`, an instantaneous event gives its one reading at the end of an interval or run. */
MUST_CHECK struct pmuscope_error *gpu_meter_create(bool instant, struct notes *notes,
                                                   struct gpu_meter **meter);
void gpu_meter_destroy(struct gpu_meter *meter);
DEFINE_CLEANUP(gpu_meter)

/*
 * Opens an event for which gpu_event_is_frequency holds, alone, on its PMU's CPU, before the start.
 * `index` is also the event's name in the calls below. Errors are those of event_open.
 */
MUST_CHECK struct pmuscope_error *gpu_meter_add(struct gpu_meter *meter, struct event_list *list,
                                                size_t index);

/* Only the time between a start and a stop counts. They may be repeated. */
MUST_CHECK struct pmuscope_error *gpu_meter_start(struct gpu_meter *meter);
void gpu_meter_stop(struct gpu_meter *meter);

/* Since the event's previous interval, and since the meter was made. */
struct gpu_frequency gpu_meter_take_interval(struct gpu_meter *meter, size_t index);
struct gpu_frequency gpu_meter_whole_run(struct gpu_meter *meter, size_t index);
