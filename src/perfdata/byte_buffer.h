/*
 * Builds bytes for a recording. Running out of memory sets `failed`, which stays set, so a builder
 * checks once, after its last addition. A zeroed buffer is empty.
 */
#pragma once

#include <string.h>

#include "base/vector.h"
#include "perfdata/format.h"

struct byte_buffer {
    uint8_t *items;
    size_t count;
    size_t capacity;
    bool failed;
};

/* Room for `size` more bytes, valid until the next addition; or NULL. */
static inline void *buffer_extend(struct byte_buffer *buffer, size_t size)
{
    struct pmuscope_error *error = VECTOR_RESERVE(buffer, buffer->count + MAX(size, 1));
    if (UNLIKELY(error)) {
        pmuscope_error_free(error);
        buffer->failed = true;
        return NULL;
    }
    buffer->count += size;
    return buffer->items + buffer->count - size;
}

static inline void buffer_add(struct byte_buffer *buffer, const void *bytes, size_t size)
{
    void *room = buffer_extend(buffer, size);
    if (LIKELY(room && size))
        memcpy(room, bytes, size);
}

static inline void buffer_add_u32(struct byte_buffer *buffer, uint32_t value)
{
    buffer_add(buffer, &value, sizeof(value));
}

static inline void buffer_add_u64(struct byte_buffer *buffer, uint64_t value)
{
    buffer_add(buffer, &value, sizeof(value));
}

/* With its NUL. */
static inline void buffer_add_text(struct byte_buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text) + 1);
}

/* Adds zeros until what follows `start` is a multiple of 8 bytes long. */
static inline void buffer_pad_from(struct byte_buffer *buffer, size_t start)
{
    static const uint64_t zeros;
    buffer_add(buffer, &zeros, (start - buffer->count) % sizeof(zeros));
}

/* Returns where the record starts, for buffer_end_record, which pads it and sets its size. */
static inline size_t buffer_begin_record(struct byte_buffer *buffer, uint32_t type, uint16_t misc)
{
    size_t start = buffer->count;
    buffer_add(buffer, &(struct record){.type = type, .misc = misc}, sizeof(struct record));
    return start;
}

static inline void buffer_end_record(struct byte_buffer *buffer, size_t start)
{
    buffer_pad_from(buffer, start);
    if (LIKELY(!buffer->failed))
        ((struct record *)(buffer->items + start))->size = (uint16_t)(buffer->count - start);
}

MUST_CHECK static inline struct pmuscope_error *buffer_check(const struct byte_buffer *buffer)
{
    return buffer->failed ? error_no_memory() : NULL;
}

/* For a buffer that holds only whole records. */
#define BUFFER_FOR_EACH_RECORD(each, buffer)                                 \
    for (const struct record *each = (const struct record *)(buffer)->items; \
         each && (const uint8_t *)each < (buffer)->items + (buffer)->count;  \
         each = (const struct record *)((const uint8_t *)each + each->size))
