#include "lab/drivers/counters.h"

#define LONGEST_LOAD (CORE_COUNT_SIGN - 1)

int counter_loop_add(struct counters *counters, struct counter_event *event)
{
    /* From the top, since events that are particular want counter 0. */
    for (unsigned counter = CORE_COUNTERS; counter-- > 0;) {
        if (!counters->events[counter] && (event->usable & BIT_ULL(counter))) {
            counters->events[counter] = event;
            event->counter = counter;
            event->running = false;
            return 0;
        }
    }
    return -EAGAIN;
}

void counter_loop_del(struct counters *counters, struct counter_event *event)
{
    counter_loop_stop(counters, event);
    counters->events[event->counter] = NULL;
}

void counter_loop_update(struct counters *counters, struct counter_event *event)
{
    if (!event->running)
        return;
    u64 reading = lab_read(counters->registers, CORE_COUNT(event->counter));
    u64 events = (reading - event->last_reading) & CORE_COUNT_MASK;

    event->last_reading = reading;
    event->count += events;
    event->period_left -= (s64)events;
}

/* What went beyond the last period is charged to the next, unless it would use that up. */
static bool begin_period_if_due(struct counter_event *event)
{
    if (!event->period || event->period_left > 0)
        return false;
    event->period_left += (s64)event->period;
    if (event->period_left <= 0)
        event->period_left = (s64)event->period;
    return true;
}

static bool load(struct counters *counters, struct counter_event *event)
{
    bool period_ended = begin_period_if_due(event);
    u64 events = event->period ? min_t(u64, event->period_left, LONGEST_LOAD) : LONGEST_LOAD;

    if (events > event->early_overflow)
        events -= event->early_overflow;
    event->last_reading = -events & CORE_COUNT_MASK;
    lab_write(counters->registers, CORE_COUNT(event->counter), event->last_reading);
    return period_ended;
}

static void switch_counter(struct counters *counters, const struct counter_event *event, bool on)
{
    lab_write(counters->registers, CORE_CONTROL(event->counter),
              event->control | (on ? CORE_ENABLE : 0));
}

void counter_loop_start(struct counters *counters, struct counter_event *event)
{
    load(counters, event);
    event->running = true;
    if (counters->enabled)
        switch_counter(counters, event, true);
}

void counter_loop_stop(struct counters *counters, struct counter_event *event)
{
    if (!event->running)
        return;
    switch_counter(counters, event, false);
    counter_loop_update(counters, event);
    event->running = false;
}

static void switch_all(struct counters *counters, bool on)
{
    counters->enabled = on;
    for (unsigned counter = 0; counter < CORE_COUNTERS; counter++)
        if (counters->events[counter] && counters->events[counter]->running)
            switch_counter(counters, counters->events[counter], on);
}

void counter_loop_enable_all(struct counters *counters)
{
    switch_all(counters, true);
}

void counter_loop_disable_all(struct counters *counters)
{
    switch_all(counters, false);
}

bool counter_loop_overflowed(struct counters *counters, const struct counter_event *event)
{
    return event && event->running &&
           !(lab_read(counters->registers, CORE_COUNT(event->counter)) & CORE_COUNT_SIGN);
}

bool counter_loop_reload(struct counters *counters, struct counter_event *event)
{
    counter_loop_update(counters, event);
    return load(counters, event);
}
