/* Finds where records begin and end, and the next good one after damage. */
#pragma once

#include "perfdata/format.h"
#include "perfdata/window.h"

/* What has been seen of one run of records. It starts zeroed. */
struct framing {
    uint16_t largest_believed; /* of the kernel's records; a larger one may have a damaged size */
    bool is_lost;              /* bytes were skipped, and no good record has followed them yet */
    uint64_t gaps;             /* that a good record followed */
};

static inline bool record_type_is_known(uint32_t type)
{
    return (type >= PERF_RECORD_MMAP && type <= RECORD_CALLCHAIN_DEFERRED) ||
           (type >= RECORD_FIRST_TOOL_TYPE && type <= RECORD_LAST_TOOL_TYPE) ||
           (type >= RECORD_FIRST_SIMPLEPERF_TYPE && type <= RECORD_LAST_SIMPLEPERF_TYPE);
}

/* Whether it could be the header of a record, also of one from a later kernel or recorder. */
static inline bool header_is_credible(const struct record *header)
{
    enum {
        ROOM_FOR_TYPES = 127
    };
    return header->size >= sizeof(*header) &&
           (header->type - PERF_RECORD_MMAP < ROOM_FOR_TYPES ||
            header->type - RECORD_FIRST_SIMPLEPERF_TYPE < ROOM_FOR_TYPES);
}

/* The bytes that follow a record without being counted in its size. */
uint64_t record_attachment_size(const struct record *record);

/* The common case, at no cost: a sample of a usual size, and a record's header behind it. */
static inline bool framing_is_at_sample(const struct framing *framing, const struct window *window)
{
    const struct record *record = (const void *)window->at;
    size_t size = window_size(window);
    return size >= sizeof(*record) && record->type == PERF_RECORD_SAMPLE &&
           record->size >= sizeof(*record) && record->size <= framing->largest_believed &&
           size >= record->size + sizeof(*record) &&
           header_is_credible((const void *)(window->at + record->size));
}

/*
 * Moves the window to the start of a whole record, if there is one. If the window may continue, the
 * start of a record stays in it.
 */
MUST_CHECK struct pmuscope_error *framing_find_record(struct framing *framing,
                                                      struct window *window, bool *found);
