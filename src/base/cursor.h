/*
 * Reads untrusted little-endian bytes. A read past the end gives zeros and sets `overrun`, which
 * stays set, so a parser checks once, after its last read.
 */
#pragma once

#include <string.h>

#include "base/macros.h"

/* For arrays inside records, which need not be aligned. */
typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));

struct cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.at = bytes, .left = size};
}

/* The next `size` bytes, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (UNLIKELY(size > cursor->left)) {
        cursor->overrun = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *taken = cursor->at;
    if (size)
        cursor->at += size;
    cursor->left -= size;
    return taken;
}

static inline const void *cursor_take_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
    uint64_t size;
    return cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* A cursor over the next `size` bytes. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
    const void *bytes = cursor_take(cursor, size);
    return cursor->overrun ? (struct cursor){.overrun = true} : cursor_over(bytes, size);
}

static inline void cursor_read(struct cursor *cursor, void *into, size_t size)
{
    const void *bytes = cursor_take(cursor, size);
    if (LIKELY(bytes))
        memcpy(into, bytes, size);
    else
        memset(into, 0, size);
}

#define DEFINE_CURSOR_READ(name, type)              \
    static inline type name(struct cursor *cursor)  \
    {                                               \
        type value;                                 \
        cursor_read(cursor, &value, sizeof(value)); \
        return value;                               \
    }
DEFINE_CURSOR_READ(cursor_u8, uint8_t)
DEFINE_CURSOR_READ(cursor_u16, uint16_t)
DEFINE_CURSOR_READ(cursor_u32, uint32_t)
DEFINE_CURSOR_READ(cursor_u64, uint64_t)

/* A string that ends in a NUL within the bytes, or "" and an overrun. */
static inline const char *cursor_text(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const char *text = cursor_take(cursor, length + 1);
    return text ? text : "";
}
