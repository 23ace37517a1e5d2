/* The first page of an event's mapping, and the processor's counter that its times refer to. */
#pragma once

#include <linux/perf_event.h>

#include "base/macros.h"

/* The TSC or CNTVCT_EL0, read after every earlier instruction. */
static inline uint64_t counter_now(void)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
    return ticks;
#endif
}

/* The kernel's conversion. A field means something only while its flag is set. */
struct page_time {
    uint64_t zero;         /* has_zero: the sample time at counter 0, often negative */
    uint64_t offset;       /* has_offset: `zero` less the time of the page's last update */
    uint64_t cycles, mask; /* is_short: the counter is narrow, and was last seen at `cycles` */
    uint32_t mult;
    uint16_t shift;
    bool has_offset, has_zero, is_short;
};

/* Ticks as nanoseconds, rounded down, modulo 2^64. The shift is at most 64. */
static inline uint64_t page_time_scale(const struct page_time *time, uint64_t ticks)
{
    return (uint64_t)((unsigned __int128)ticks * time->mult >> time->shift);
}

/* Widens a narrow counter's reading, which must not be older than `time->cycles`. */
static inline uint64_t page_time_extend(const struct page_time *time, uint64_t counter)
{
    return time->is_short ? time->cycles + ((counter - time->cycles) & time->mask) : counter;
}

/* What to add to the page's enabled time, and to its running time while the event is counting. */
static inline uint64_t page_time_since_update(const struct page_time *time, uint64_t counter)
{
    return time->offset + page_time_scale(time, page_time_extend(time, counter));
}

/*
 * The kernel raises `lock` before and after it changes the page, so what is read between these two
 * calls is whole if the second says so. The fences keep those reads between the two of `lock`.
 */
static inline uint32_t page_read_begin(const struct perf_event_mmap_page *page)
{
    return __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
}

static inline bool page_read_was_whole(const struct perf_event_mmap_page *page, uint32_t begun)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
#ifndef __SANITIZE_THREAD__ /* ThreadSanitizer rejects fences, and cannot see the kernel write. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
    return !(begun & 1) && __atomic_load_n(&page->lock, __ATOMIC_RELAXED) == begun;
}

/* For use between those two calls. */
static inline struct page_time page_copy_time(const struct perf_event_mmap_page *page)
{
    /* Before this flag existed, the others shared one bit. */
    bool trusted = page->cap_bit0_is_deprecated;
    return (struct page_time){
        .zero = page->time_zero,
        .offset = page->time_offset,
        .cycles = page->time_cycles,
        .mask = page->time_mask,
        .mult = page->time_mult,
        .shift = page->time_shift,
        .has_offset = trusted && page->cap_user_time,
        .has_zero = trusted && page->cap_user_time_zero,
        .is_short = trusted && page->cap_user_time_short,
    };
}

/* Safe from any thread. False if the kernel never stops changing the page. */
bool page_read_time(const struct perf_event_mmap_page *page, struct page_time *time);

/* Maps that page alone, read-only. NULL and errno on failure. */
const struct perf_event_mmap_page *page_map(int fd);
/* Accepts NULL. */
void page_unmap(const struct perf_event_mmap_page *page);
