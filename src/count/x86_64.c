#include "count/direct.h"

#ifdef __x86_64__

uint64_t hardware_counter_read(uint32_t number)
{
    uint32_t low, high;
    /* rdpmc does not wait for the instructions before it. */
    __asm__ volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    return (uint64_t)high << 32 | low;
}

#endif
