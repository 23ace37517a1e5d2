/*
 * An arm64 machine's scheduler clock, and the time fields of an event's mapped page as three
 * designs fill them. The counter runs from power-on; the clock starts at 0 some time later.
 */
#ifndef LAB_TIME_PAGE_H
#define LAB_TIME_PAGE_H

#include "../portable.h"

struct scheduler_clock {
    u64 counter_hz;
    u64 mask; /* of the counter's bits */
    u32 mult, shift;
    u64 epoch_counter, epoch_ns;
};

/* The clock reads 0 when the counter reads `counter`. */
void scheduler_clock_start(struct scheduler_clock *clock, u64 counter_hz, unsigned counter_bits,
                           u64 counter);
/* The kernel does this well within every wrap of the counter. */
void scheduler_clock_renew_epoch(struct scheduler_clock *clock, u64 counter);
/* The time that samples carry. */
u64 scheduler_clock_read(const struct scheduler_clock *clock, u64 counter);

enum time_page_design {
    TIME_PAGE_MINUS_NOW,     /* before Linux 5.9: time_offset = -now */
    TIME_PAGE_FRESH_READING, /* proposed and not merged: time_offset = now - scale(counter) */
    TIME_PAGE_CLOCK_EPOCH,   /* since Linux 5.9 */
};

/*
 * Updates the page when the counter reads `counter`. The second design reads the counter once more
 * for itself, `ticks_later`.
 */
void time_page_update(struct perf_event_mmap_page *page, enum time_page_design design,
                      const struct scheduler_clock *clock, u64 counter, u64 ticks_later);

#endif
