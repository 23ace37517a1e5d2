/* Numbers for people to read. A result lasts to the end of the statement that asked for it. */
#pragma once

#include "base/macros.h"

struct formatted {
    char text[32];
};

/* "1,234,567" */
struct formatted format_count(uint64_t count);
/* "1.23 s", "45.6 ms" */
struct formatted format_duration(uint64_t ns);
/* Seconds with all nine decimals. */
struct formatted format_timestamp(uint64_t ns);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
