/*
 * bracket CLOCK_ID: reads the counter around each of 1000 page faults that it samples itself.
 * Prints as JSON how many samples lie between their two readings, converted by the library and by
 * trusting the event's own page.
 */
#include <linux/perf_event.h>
#include <pmuscope/clock.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FAULTS = 1000,
    RING_PAGES = 16
};

struct sample {
    struct perf_event_header header;
    uint64_t time, address;
};

static uint64_t by_page(const struct perf_event_mmap_page *page, uint64_t counter)
{
    return page->time_zero +
           (uint64_t)((unsigned __int128)counter * page->time_mult >> page->time_shift);
}

int main(int argc, char **argv)
{
    struct pmuscope_clock *clock;
    if (pmuscope_clock_open(atoi(argv[1]), &clock))
        return 1;
    struct perf_event_attr attr = {.size = sizeof(attr),
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS,
                                   .sample_period = 1,
                                   .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
                                   .exclude_kernel = 1};
    pmuscope_clock_apply(clock, &attr);
    size_t size = getpagesize();
    int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    struct perf_event_mmap_page *page =
        mmap(NULL, (1 + RING_PAGES) * size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    volatile char *fresh =
        mmap(NULL, FAULTS * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED || fresh == MAP_FAILED)
        return 2;
    madvise((void *)fresh, FAULTS * size, MADV_NOHUGEPAGE);

    static uint64_t before[FAULTS], after[FAULTS];
    for (size_t i = 0; i < FAULTS; i++) {
        before[i] = pmuscope_clock_counter();
        fresh[i * size] = 1;
        after[i] = pmuscope_clock_counter();
    }
    if (pmuscope_clock_update(clock))
        return 3;

    int by_library = 0, back = 0, by_own_page = 0;
    const char *ring = (const char *)page + size;
    for (uint64_t at = 0, head = page->data_head; at < head;) {
        const struct sample *sample = (const struct sample *)(ring + at);
        at += sample->header.size;
        uint64_t i = (sample->address - (uintptr_t)fresh) / size, time = sample->time;
        if (sample->header.type != PERF_RECORD_SAMPLE || i >= FAULTS)
            continue;
        by_library += pmuscope_clock_to_time(clock, before[i]) <= time &&
                      time <= pmuscope_clock_to_time(clock, after[i]);
        uint64_t counter = pmuscope_clock_to_counter(clock, time);
        back += before[i] <= counter && counter <= after[i];
        by_own_page += by_page(page, before[i]) <= time && time <= by_page(page, after[i]);
    }
    printf("{\"bracketed\": %d, \"bracketed_back\": %d, \"bracketed_by_page\": %d, "
           "\"page_offers_zero\": %d, \"named_clock\": %d, \"error_ns\": %lu}\n",
           by_library, back, by_own_page, (int)page->cap_user_time_zero, (int)attr.use_clockid,
           pmuscope_clock_error(clock, after[0]));
    pmuscope_clock_close(clock);
    return 0;
}
