/* Counter readings to sample times and back, in the kernel's own arithmetic. See docs/time.md. */
#pragma once

#include "clock/page.h"

/* Whether it can convert absolute times at all. Values from a file may be anything. */
static inline bool conversion_is_usable(const struct page_time *conversion)
{
    return conversion->has_zero && conversion->mult && conversion->shift < 64;
}

static inline uint64_t conversion_to_time(const struct page_time *conversion, uint64_t counter)
{
    return conversion->zero + page_time_scale(conversion, page_time_extend(conversion, counter));
}

/*
 * The first reading whose time is at least `time`, so that a round trip loses nothing that the
 * slower of the two clocks can show. A time from before the counter started gives 0.
 */
uint64_t conversion_to_counter(const struct page_time *conversion, uint64_t time);

/* The kernel's widening of a narrow counter throws older readings a whole wrap ahead; this does
 * not, for a quarter of a wrap. */
struct page_time conversion_reaching_back(struct page_time conversion);

/* A counter reading and a clock reading of one moment. */
struct paired_reading {
    uint64_t counter, time;
    uint64_t error_ns; /* how far apart the two may have been taken */
};

/* The line through two pairs, exact at `anchor`. Unusable unless both clocks advance between them.
 */
struct page_time conversion_through(const struct paired_reading *anchor,
                                    const struct paired_reading *other);

double conversion_ticks_per_second(const struct page_time *conversion);
