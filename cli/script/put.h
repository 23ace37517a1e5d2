/* Text gathered in memory. printf took most of the time of `script`, so numbers are done here. */
#pragma once

#include "perfdata/byte_buffer.h"

static inline void put_text(struct byte_buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

/* Aligned to the right in `width` columns of `fill`. */
static inline void put_number(struct byte_buffer *buffer, uint64_t value, unsigned base,
                              size_t width, char fill)
{
    size_t digits = 1;
    for (uint64_t rest = value / base; rest; rest /= base)
        digits++;
    size_t size = MAX(digits, width);
    char *start = buffer_extend(buffer, size);
    if (!start)
        return;
    memset(start, fill, size);
    for (char *at = start + size; digits--; value /= base)
        *--at = "0123456789abcdef"[value % base];
}

/* Text from a recording, made printable and aligned to the right. */
void put_printable(struct byte_buffer *buffer, const char *text, size_t width);
