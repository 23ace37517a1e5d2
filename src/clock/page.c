#include "clock/page.h"

#include <sched.h>
#include <sys/mman.h>

enum {
    MAX_ATTEMPTS = 10000
};

bool page_read_time(const struct perf_event_mmap_page *page, struct page_time *time)
{
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        uint32_t begun = page_read_begin(page);
        *time = page_copy_time(page);
        if (page_read_was_whole(page, begun))
            return true;
        sched_yield();
    }
    return false;
}

const struct perf_event_mmap_page *page_map(int fd)
{
    void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

void page_unmap(const struct perf_event_mmap_page *page)
{
    if (page)
        munmap((void *)page, (size_t)getpagesize());
}
