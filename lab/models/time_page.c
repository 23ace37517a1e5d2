#include "time_page.h"

#define NANOSECONDS_PER_SECOND 1000000000ULL

enum {
    SCHEDULER_CLOCK_SHIFT = 21,
    /* What the page's own arithmetic arrives at, before it is lowered for old readers' sake. */
    PAGE_SHIFT_LIMIT = 31,
};

/* In two halves, since the plain product would overflow. */
static u64 scale(u64 ticks, u32 mult, u32 shift)
{
    return (ticks >> shift) * mult + ((ticks & (BIT_ULL(shift) - 1)) * mult >> shift);
}

static u64 mult_for(u64 counter_hz, u32 shift)
{
    return ((NANOSECONDS_PER_SECOND << shift) + counter_hz / 2) / counter_hz;
}

void scheduler_clock_start(struct scheduler_clock *clock, u64 counter_hz, unsigned counter_bits,
                           u64 counter)
{
    u64 mask = GENMASK_ULL(counter_bits - 1, 0);
    *clock = (struct scheduler_clock){.counter_hz = counter_hz,
                                      .mask = mask,
                                      .mult = (u32)mult_for(counter_hz, SCHEDULER_CLOCK_SHIFT),
                                      .shift = SCHEDULER_CLOCK_SHIFT,
                                      .epoch_counter = counter & mask};
}

u64 scheduler_clock_read(const struct scheduler_clock *clock, u64 counter)
{
    return clock->epoch_ns +
           scale((counter - clock->epoch_counter) & clock->mask, clock->mult, clock->shift);
}

void scheduler_clock_renew_epoch(struct scheduler_clock *clock, u64 counter)
{
    clock->epoch_ns = scheduler_clock_read(clock, counter);
    clock->epoch_counter = counter & clock->mask;
}

/* The first two designs work out a rate of their own, which is not quite the scheduler clock's. */
static void set_own_rate(struct perf_event_mmap_page *page, u64 counter_hz)
{
    u32 shift = PAGE_SHIFT_LIMIT;
    while (mult_for(counter_hz, shift) >> 32)
        shift--;
    page->time_shift = (u16)shift;
    page->time_mult = (u32)mult_for(counter_hz, shift);
}

static void set_from_epoch(struct perf_event_mmap_page *page, const struct scheduler_clock *clock,
                           u64 now)
{
    page->time_mult = clock->mult;
    page->time_shift = (u16)clock->shift;
    page->time_cycles = clock->epoch_counter;
    page->time_mask = clock->mask;
    page->time_zero = clock->epoch_ns - scale(clock->epoch_counter, clock->mult, clock->shift);
    page->time_offset = page->time_zero - now;
}

void time_page_update(struct perf_event_mmap_page *page, enum time_page_design design,
                      const struct scheduler_clock *clock, u64 counter, u64 ticks_later)
{
    u64 now = scheduler_clock_read(clock, counter);
    page->lock++;
    page->cap_bit0_is_deprecated = 1;
    page->cap_user_time = 1;
    page->cap_user_time_zero = page->cap_user_time_short = design == TIME_PAGE_CLOCK_EPOCH;
    if (design == TIME_PAGE_CLOCK_EPOCH) {
        set_from_epoch(page, clock, now);
    } else {
        set_own_rate(page, clock->counter_hz);
        u64 fresh = scale((counter + ticks_later) & clock->mask, page->time_mult, page->time_shift);
        page->time_offset = design == TIME_PAGE_MINUS_NOW ? -now : now - fresh;
    }
    page->lock++;
}
