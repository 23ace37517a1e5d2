#include "clock/sample_clock.h"

#include "base/now.h"

struct sample_clock {
    clockid_t id;
};

struct pmuscope_error *sample_clock_create(clockid_t wanted, struct sample_clock **clock)
{
    TRY_ALLOC(*clock = malloc(sizeof(**clock)));
    (*clock)->id = wanted == SAMPLE_CLOCK_BEST ? CLOCK_MONOTONIC_RAW : wanted;
    return NULL;
}

void sample_clock_destroy(struct sample_clock *clock)
{
    free(clock);
}

void sample_clock_apply(const struct sample_clock *clock, struct perf_event_attr *attr)
{
    attr->use_clockid = 1;
    attr->clockid = clock->id;
}

uint64_t sample_clock_now(const struct sample_clock *clock)
{
    return now_ns(clock->id);
}
