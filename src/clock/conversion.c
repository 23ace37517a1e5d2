#include "clock/conversion.h"

#include <math.h>

enum {
    /* Readers that build a mask with a 32-bit shift break at 32, so the kernel stops here too. */
    MAX_DERIVED_SHIFT = 31
};

uint64_t conversion_to_counter(const struct page_time *conversion, uint64_t time)
{
    uint64_t since_zero = time - conversion->zero;
    if ((int64_t)since_zero < 0)
        return 0;
    unsigned __int128 scaled = (unsigned __int128)since_zero << conversion->shift;
    uint64_t counter = (uint64_t)((scaled + conversion->mult - 1) / conversion->mult);
    return conversion->is_short ? counter & conversion->mask : counter;
}

struct page_time conversion_reaching_back(struct page_time conversion)
{
    if (conversion.is_short)
        conversion.cycles -= MIN(conversion.cycles, conversion.mask / 4);
    return conversion;
}

struct page_time conversion_through(const struct paired_reading *anchor,
                                    const struct paired_reading *other)
{
    const struct paired_reading *early = anchor->counter < other->counter ? anchor : other;
    const struct paired_reading *late = early == anchor ? other : anchor;
    if (late->counter == early->counter || late->time <= early->time)
        return (struct page_time){0};
    uint64_t ticks = late->counter - early->counter;
    for (int shift = MAX_DERIVED_SHIFT; shift >= 0; shift--) {
        unsigned __int128 mult =
            (((unsigned __int128)(late->time - early->time) << shift) + ticks / 2) / ticks;
        if (mult > UINT32_MAX)
            continue;
        struct page_time line = {
            .mult = (uint32_t)mult, .shift = (uint16_t)shift, .has_zero = true};
        line.zero = anchor->time - page_time_scale(&line, anchor->counter);
        return line;
    }
    return (struct page_time){0};
}

double conversion_ticks_per_second(const struct page_time *conversion)
{
    return ldexp((double)NS_PER_SECOND, conversion->shift) / conversion->mult;
}
