/* Finds where records begin and end, and the next good one after damage. */
#pragma once

#include "perfdata/format.h"
#include "perfdata/window.h"

struct framing_damage {
    uint64_t places, bytes; /* skipped in the middle */
    uint64_t bytes_at_end;
};

static inline bool record_type_is_known(uint32_t type)
{
    return (type >= PERF_RECORD_MMAP && type <= RECORD_CALLCHAIN_DEFERRED) ||
           (type >= RECORD_FIRST_TOOL_TYPE && type <= RECORD_LAST_TOOL_TYPE) ||
           (type >= RECORD_FIRST_SIMPLEPERF_TYPE && type <= RECORD_LAST_SIMPLEPERF_TYPE);
}

/* The bytes that follow a record without being counted in its size. */
uint64_t record_attachment_size(const struct record *record);

/* The common case, at no cost: a whole sample, and a record's header behind it. Else NULL. */
static inline const struct record *framing_peek_sample(const struct window *window)
{
    const struct record *record = (const void *)window->at;
    size_t size = window_size(window);
    if (size < sizeof(*record) || record->type != PERF_RECORD_SAMPLE ||
        record->size < sizeof(*record) || size < record->size + sizeof(*record))
        return NULL;
    const struct record *next = (const void *)(window->at + record->size);
    return record_type_is_known(next->type) ? record : NULL;
}

/* Moves the window to the start of a whole record, or empties it at the end of the input. */
MUST_CHECK struct pmuscope_error *framing_find_record(struct window *window,
                                                      struct framing_damage *damage);
