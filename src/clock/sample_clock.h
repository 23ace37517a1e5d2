/* The clock that stamps a recording's samples, for all else that must be on the same time line. */
#pragma once

#include <pmuscope/clock.h>

#include "clock/calibration.h"

/* In place of a clock id: the kernel's own perf clock if counters convert to it, else RAW. */
#define SAMPLE_CLOCK_BEST PMUSCOPE_CLOCK_SAMPLES

/* Only sample_clock_now may be called while another thread updates it. */
struct sample_clock {
    /* For the kernel's own clock; otherwise `page` is NULL. */
    const struct perf_event_mmap_page *page;
    int fd;
    struct page_time first_conversion;

    /* For a named clock. */
    clockid_t id;
    struct calibration calibration;
};

/* A named clock converts only after the first update. */
MUST_CHECK struct pmuscope_error *sample_clock_create(clockid_t wanted,
                                                      struct sample_clock **clock);
void sample_clock_destroy(struct sample_clock *clock);
DEFINE_CLEANUP(sample_clock)

/* Makes an event stamp its records with this clock. */
void sample_clock_apply(const struct sample_clock *clock, struct perf_event_attr *attr);

/* Any thread may call this. It makes no system call. */
uint64_t sample_clock_now(const struct sample_clock *clock);

/* Takes another pair of readings, if the clock is a named one. */
MUST_CHECK struct pmuscope_error *sample_clock_update(struct sample_clock *clock);

/* The kernel's conversion as it is now, or one line through all the pairs. */
struct page_time sample_clock_conversion(const struct sample_clock *clock);

uint64_t sample_clock_to_time(const struct sample_clock *clock, uint64_t counter);
uint64_t sample_clock_to_counter(const struct sample_clock *clock, uint64_t time);
