#pragma once

#include <string.h>

#include "base/macros.h"

enum {
    BUILD_ID_MAX_SIZE = 20,
    BUILD_ID_TEXT_SIZE = 2 * BUILD_ID_MAX_SIZE + 1
};

/* Bytes past `size` are zero. A size of 0 means unknown. */
struct build_id {
    uint8_t bytes[BUILD_ID_MAX_SIZE];
    uint32_t size;
};

/* Longer ids are cut to BUILD_ID_MAX_SIZE, as perf.data cuts them. */
struct build_id build_id_from_bytes(const void *bytes, size_t size);

/* Old files pad every id to 20 bytes with zeros, so the sizes need not agree. */
static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

/* Returns `text`. */
char *build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);
