#include <pmuscope/clock.h>

#include "base/now.h"
#include "clock/sample_clock.h"

#define CALIBRATION_NS (10 * NS_PER_MS)

struct pmuscope_clock {
    struct sample_clock *inner;
};

uint64_t pmuscope_clock_counter(void)
{
    return counter_now();
}

struct pmuscope_error *pmuscope_clock_open(int id, struct pmuscope_clock **clock)
{
    CLEANUP(sample_clock_cleanup) struct sample_clock *inner = NULL;
    TRY(sample_clock_create(id, &inner));
    struct timespec left = timespec_from_ns(CALIBRATION_NS);
    if (!inner->page)
        TEMP_FAILURE_RETRY(nanosleep(&left, &left));
    TRY(sample_clock_update(inner));
    TRY_ALLOC(*clock = malloc(sizeof(**clock)));
    (*clock)->inner = TAKE(inner);
    return NULL;
}

void pmuscope_clock_close(struct pmuscope_clock *clock)
{
    if (clock)
        sample_clock_destroy(clock->inner);
    free(clock);
}

void pmuscope_clock_apply(const struct pmuscope_clock *clock, struct perf_event_attr *attr)
{
    sample_clock_apply(clock->inner, attr);
}

struct pmuscope_error *pmuscope_clock_update(struct pmuscope_clock *clock)
{
    return sample_clock_update(clock->inner);
}

uint64_t pmuscope_clock_to_time(const struct pmuscope_clock *clock, uint64_t counter)
{
    return sample_clock_to_time(clock->inner, counter);
}

uint64_t pmuscope_clock_to_counter(const struct pmuscope_clock *clock, uint64_t time)
{
    return sample_clock_to_counter(clock->inner, time);
}

uint64_t pmuscope_clock_error(const struct pmuscope_clock *clock, uint64_t counter)
{
    return clock->inner->page ? 0 : calibration_error_at(&clock->inner->calibration, counter);
}
