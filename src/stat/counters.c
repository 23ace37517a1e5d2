#include "stat/counters.h"

#include <sys/ioctl.h>

void counters_free(struct counters *counters)
{
    /* Members go first, so that the kernel need not make a group of each. */
    for (size_t i = counters->all.count; i--;)
        close(counters->all.items[i].fd);
    VECTOR_FREE(&counters->all);
    gpu_meter_destroy(TAKE(counters->meter));
    free(TAKE(counters->cells));
    free(TAKE(counters->events));
}

struct pmuscope_error *counters_start(const struct counters *counters)
{
    VECTOR_FOR_EACH(counter, &counters->all)
        if (counter->group_size && !counter->starts_at_exec)
            ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
    return counters->meter ? gpu_meter_start(counters->meter) : NULL;
}

void counters_set_paused(const struct counters *counters, bool is_paused)
{
    VECTOR_FOR_EACH(counter, &counters->all)
        if (counter->group_size)
            ioctl(counter->fd, is_paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

void counters_stop(const struct counters *counters)
{
    counters_set_paused(counters, true);
    if (counters->meter)
        gpu_meter_stop(counters->meter);
}

static void add_to_cell(struct counter *counter, struct reading now)
{
    struct reading change = reading_since(now, counter->last), *sum = &counter->cell->now;
    counter->last = now;
    sum->value += change.value;
    sum->running_ns += change.running_ns;
    if (!counter->repeats_time)
        sum->enabled_ns += change.enabled_ns;
}

struct pmuscope_error *counters_read(struct counters *counters)
{
    AUTO_FREE struct group_values *group =
        malloc(group_values_size(counters->options->events->count));
    TRY_ALLOC(group);
    VECTOR_FOR_EACH(counter, &counters->all)
        counter->cell->before = counter->cell->now;
    VECTOR_FOR_EACH(leader, &counters->all) {
        if (!leader->group_size)
            continue;
        TRY(group_read(leader->fd, leader->group_size, group));
        if (!group->count)
            notes_add(counters->options->notes, "%s is pinned, and lost its counter",
                      counters->options->events->items[leader->event].name);
        for (size_t i = 0; i < group->count; i++)
            add_to_cell(leader + i,
                        (struct reading){group->values[i], group->enabled_ns, group->running_ns});
    }
    return NULL;
}
