#include "clock/sample_clock.h"

#include "base/now.h"
#include "pmu/open.h"

enum {
    MAX_TRIES_TO_CALIBRATE = 1000
};

/*
 * The event has no use_clockid: with it arm64 still offers time_zero, which is then for another
 * clock than the samples'. It is enabled, so the kernel refreshes its page whenever we run.
 */
static bool map_kernel_conversion(struct sample_clock *clock)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    AUTO_CLOSE int fd = attr_open(&attr, OPEN_TARGET(0, -1));
    const struct perf_event_mmap_page *page = fd < 0 ? NULL : page_map(fd);
    if (!page || !page_read_time(page, &clock->first_conversion) ||
        !conversion_is_usable(&clock->first_conversion)) {
        page_unmap(page);
        return false;
    }
    clock->page = page;
    clock->fd = take_fd(&fd);
    return true;
}

struct pmuscope_error *sample_clock_create(clockid_t wanted, struct sample_clock **clock)
{
    CLEANUP(sample_clock_cleanup) struct sample_clock *created = malloc(sizeof(*created));
    TRY_ALLOC(created);
    *created = (struct sample_clock){.fd = -1, .id = wanted};
    if (wanted != SAMPLE_CLOCK_BEST || !map_kernel_conversion(created)) {
        created->id = wanted == SAMPLE_CLOCK_BEST ? CLOCK_MONOTONIC_RAW : wanted;
        if (clock_gettime(created->id, &(struct timespec){0}) < 0)
            return error_from_errno("cannot read clock %d", wanted);
        TRY(calibration_add(&created->calibration, paired_reading_take(created->id)));
    }
    *clock = TAKE(created);
    return NULL;
}

void sample_clock_destroy(struct sample_clock *clock)
{
    if (!clock)
        return;
    page_unmap(clock->page);
    close_indirect(&clock->fd);
    calibration_free(&clock->calibration);
    free(clock);
}

void sample_clock_apply(const struct sample_clock *clock, struct perf_event_attr *attr)
{
    attr->use_clockid = !clock->page;
    attr->clockid = clock->page ? 0 : clock->id;
}

struct pmuscope_error *sample_clock_update(struct sample_clock *clock)
{
    if (clock->page)
        return NULL;
    /* After a clock has stepped back, one pair is not enough. */
    for (int i = 0; i < MAX_TRIES_TO_CALIBRATE; i++) {
        TRY(calibration_add(&clock->calibration, paired_reading_take(clock->id)));
        if (calibration_is_usable(&clock->calibration))
            return NULL;
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    }
    return error_new(ENOTSUP, "the processor's counter and clock %d do not advance together",
                     clock->id);
}

struct page_time sample_clock_conversion(const struct sample_clock *clock)
{
    if (!clock->page)
        return calibration_overall(&clock->calibration);
    /* x86 withdraws its conversion if it comes to distrust the counter. */
    struct page_time now;
    bool is_offered = page_read_time(clock->page, &now) && conversion_is_usable(&now);
    return is_offered ? now : clock->first_conversion;
}

uint64_t sample_clock_to_time(const struct sample_clock *clock, uint64_t counter)
{
    if (!clock->page)
        return calibration_to_time(&clock->calibration, counter);
    struct page_time conversion = conversion_reaching_back(sample_clock_conversion(clock));
    return conversion_to_time(&conversion, counter);
}

uint64_t sample_clock_to_counter(const struct sample_clock *clock, uint64_t time)
{
    if (!clock->page)
        return calibration_to_counter(&clock->calibration, time);
    struct page_time conversion = sample_clock_conversion(clock);
    return conversion_to_counter(&conversion, time);
}

uint64_t sample_clock_now(const struct sample_clock *clock)
{
    return clock->page ? sample_clock_to_time(clock, counter_now()) : now_ns(clock->id);
}
