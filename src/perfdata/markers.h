/*
 * The payload of EXTENSION_MARKERS: a struct marker_batch, then one thread's markers in order. It
 * first repeats the regions that were open, so that it needs no earlier record.
 */
#pragma once

#include "perfdata/byte_buffer.h"
#include "perfdata/extension.h"

enum {
    MARKERS_VERSION = 1,
    MARKER_MAX_DEPTH = 64,
};

struct marker_batch {
    uint32_t pid, tid;
    uint64_t dropped; /* since the thread's last batch: regions, instants and values */
};

enum marker_kind {
    MARKER_BEGIN,
    MARKER_END,
    MARKER_INSTANT,
    MARKER_VALUE,
    MARKER_STILL_OPEN, /* with the time at which it began */
    MARKER_ABANDONED,  /* in place of an end, for a region that its thread or the recording left */
    MARKER_KIND_COUNT
};

/* Stored unaligned: the kind as a byte, the time, a value's double, and all but an end's name. */
struct marker {
    enum marker_kind kind;
    uint64_t time;
    double value;
    const char *name;
};

static inline bool marker_ends_region(enum marker_kind kind)
{
    return kind == MARKER_END || kind == MARKER_ABANDONED;
}

static inline void buffer_add_marker(struct byte_buffer *buffer, const struct marker *marker)
{
    buffer_add(buffer, &(uint8_t){(uint8_t)marker->kind}, 1);
    buffer_add_u64(buffer, marker->time);
    if (marker->kind == MARKER_VALUE)
        buffer_add(buffer, &marker->value, sizeof(marker->value));
    if (!marker_ends_region(marker->kind))
        buffer_add_text(buffer, marker->name);
}

/* False at the end, and at damage. The name borrows from the record. */
static inline bool marker_next(struct cursor *cursor, struct marker *marker)
{
    *marker = (struct marker){.kind = cursor_u8(cursor)};
    marker->time = cursor_u64(cursor);
    if (marker->kind == MARKER_VALUE)
        cursor_read(cursor, &marker->value, sizeof(marker->value));
    marker->name = marker_ends_region(marker->kind) ? "" : cursor_text(cursor);
    return !cursor->overrun && marker->kind < MARKER_KIND_COUNT;
}
