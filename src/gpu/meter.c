#include "gpu/meter.h"

#include "gpu/ticker.h"
#include "pmu/open.h"

enum {
    TOLERABLE_LATE_PERCENT = 10
};

struct metered_event {
    size_t index;
    const char *name;
    struct frequency_counter counter;
};

struct gpu_meter {
    bool instant;
    bool started;
    struct notes *notes;
    struct ticker ticker;
    VECTOR(struct metered_event) events;
};

struct pmuscope_error *gpu_meter_create(bool instant, struct notes *notes, struct gpu_meter **meter)
{
    TRY_ALLOC(*meter = malloc(sizeof(**meter)));
    **meter = (struct gpu_meter){.instant = instant, .notes = notes, .ticker = TICKER_INITIALIZER};
    return NULL;
}

void gpu_meter_destroy(struct gpu_meter *meter)
{
    if (!meter)
        return;
    ticker_stop(&meter->ticker);
    VECTOR_FOR_EACH(event, &meter->events)
        frequency_counter_free(&event->counter);
    VECTOR_FREE(&meter->events);
    free(meter);
}

struct pmuscope_error *gpu_meter_add(struct gpu_meter *meter, struct event_list *list, size_t index)
{
    struct event *event = &list->items[index];
    const struct pmu *pmu = event->pmu;
    event->attr.disabled = event->attr.enable_on_exec = event->attr.inherit = 0;
    event->attr.read_format = 0;
    AUTO_CLOSE int fd = -1;
    TRY(event_open(list, index, OPEN_TARGET(-1, pmu->cpus.count ? pmu->cpus.items[0] : 0), &fd));

    unsigned gt = (unsigned)(event->attr.config >> GPU_CONFIG_GT_SHIFT);
    struct metered_event added = {.index = index, .name = event->name};
    struct pmuscope_error *error =
        frequency_counter_adopt(&added.counter, list->pmus, pmu, gt, take_fd(&fd));
    if (!error)
        error = VECTOR_PUSH(&meter->events, added);
    if (error)
        frequency_counter_free(&added.counter);
    else if (meter->instant && !added.counter.instantaneous)
        notes_add(meter->notes, "%s integrates its frequencies, so --instant still gives means",
                  pmu->name);
    return error;
}

static uint64_t poll_all(void *context)
{
    struct gpu_meter *meter = context;
    VECTOR_FOR_EACH(event, &meter->events)
        frequency_counter_poll(&event->counter);
    return TICKER_FINE_PERIOD_NS;
}

struct pmuscope_error *gpu_meter_start(struct gpu_meter *meter)
{
    if (meter->started || !meter->events.count)
        return NULL;
    meter->started = true;
    poll_all(meter);
    bool needs_polling = !meter->instant;
    VECTOR_FOR_EACH(event, &meter->events)
        needs_polling |= !event->counter.instantaneous;
    return needs_polling ? ticker_start(&meter->ticker, poll_all, meter) : NULL;
}

static void note_late_polls(const struct gpu_meter *meter, const struct metered_event *event)
{
    const struct frequency_counter *counter = &event->counter;
    if (!meter->instant && counter->late_ns * 100 > counter->run.ns * TOLERABLE_LATE_PERCENT)
        notes_add(meter->notes,
                  "%s could not be read on time for over %d%% of the run, so its mean is rough",
                  event->name, TOLERABLE_LATE_PERCENT);
}

void gpu_meter_stop(struct gpu_meter *meter)
{
    if (!meter->started)
        return;
    meter->started = false;
    ticker_stop(&meter->ticker);
    poll_all(meter);
    VECTOR_FOR_EACH(event, &meter->events) {
        event->counter.has_previous = false;
        note_late_polls(meter, event);
    }
}

static struct gpu_frequency take(struct gpu_meter *meter, struct metered_event *event,
                                 const struct time_mean *mean)
{
    struct frequency_counter *counter = &event->counter;
    if (meter->started)
        frequency_counter_poll(counter);
    if (counter->gone)
        notes_add(meter->notes, "the device of %s went away; its figures end there", event->name);
    struct gpu_frequency frequency = frequency_counter_mean(counter, mean);
    if (meter->instant && counter->instantaneous)
        return (struct gpu_frequency){.known = frequency.known && !counter->gone,
                                      .mhz = counter->previous_mhz,
                                      .covered_ns = frequency.covered_ns,
                                      .remark = "one reading at the end"};
    return frequency;
}

static struct metered_event *find_event(struct gpu_meter *meter, size_t index)
{
    VECTOR_FOR_EACH(event, &meter->events)
        if (event->index == index)
            return event;
    return NULL;
}

struct gpu_frequency gpu_meter_take_interval(struct gpu_meter *meter, size_t index)
{
    TICKER_HOLD(&meter->ticker);
    struct metered_event *event = find_event(meter, index);
    if (!event)
        return (struct gpu_frequency){0};
    struct gpu_frequency frequency = take(meter, event, &event->counter.interval);
    event->counter.interval = (struct time_mean){0};
    return frequency;
}

struct gpu_frequency gpu_meter_whole_run(struct gpu_meter *meter, size_t index)
{
    TICKER_HOLD(&meter->ticker);
    struct metered_event *event = find_event(meter, index);
    return event ? take(meter, event, &event->counter.run) : (struct gpu_frequency){0};
}
