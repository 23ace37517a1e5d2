#include "base/pages.h"

#include <sys/mman.h>

#define HUGE_PAGE_SIZE (2 * MIB)
/* A multiple of every page size, and enough pages to be worth a system call. */
#define POPULATED_UNIT (64 * KIB)

/* For the whole units within the range. A kernel may ignore the advice. */
static void advise(char *bytes, size_t size, size_t unit, int advice)
{
    size_t lead = -(uintptr_t)bytes % unit;
    if (bytes && size >= lead + unit)
        madvise(bytes + lead, (size - lead) / unit * unit, advice);
}

void pages_prefer_huge(void *bytes, size_t size)
{
    advise(bytes, size, HUGE_PAGE_SIZE, MADV_HUGEPAGE);
}

/* A page that is read before it is written faults twice, and interrupts every other thread. */
void *pages_allocate_dense(size_t count, size_t item_size)
{
    void *items = calloc(count, item_size);
    pages_prefer_huge(items, count * item_size);
    advise(items, count * item_size, POPULATED_UNIT, MADV_POPULATE_WRITE);
    return items;
}
