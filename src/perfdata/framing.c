#include "perfdata/framing.h"

#include "perfdata/sample.h"

/* A position is believed after this many plausible records in a row. */
enum {
    CONVINCING_RUN = 3,
    MAX_RUN = 16
};
#define LOOKAHEAD (MAX_RUN * 64 * KIB)

uint64_t record_attachment_size(const struct record *record)
{
    struct cursor body = record_body(record);
    if (record->type == RECORD_TRACING_DATA)
        return ALIGN_UP((uint64_t)cursor_u32(&body), sizeof(uint64_t));
    return record->type == RECORD_AUXTRACE ? cursor_u64(&body) : 0;
}

static const struct record *whole_record_at(const struct window *window, size_t offset)
{
    size_t left = window_size(window) - offset;
    const struct record *record = (const void *)(window->at + offset);
    bool whole = left >= sizeof(*record) && record->size >= sizeof(*record) && record->size <= left;
    return whole ? record : NULL;
}

static bool is_plausible(const struct record *record)
{
    bool from_kernel = record->type < RECORD_FIRST_TOOL_TYPE;
    return record_type_is_known(record->type) &&
           (!from_kernel ||
            (record->size > sizeof(*record) && record->size % sizeof(uint32_t) == 0));
}

/* Whether sizes lead from `offset` to the end of the input, or to a run of plausible records. */
static bool leads_on(const struct window *window, size_t offset)
{
    for (int seen = 0, run = 0; seen < MAX_RUN; seen++) {
        const struct record *record = whole_record_at(window, offset);
        if (!record)
            return false;
        run = is_plausible(record) ? run + 1 : 0;
        offset += record->size;
        if (run == CONVINCING_RUN || offset == window_size(window))
            return true;
    }
    return false;
}

/* The first offset in [1, limit) at which records seem to resume, or `limit`. */
static size_t find_resumption(const struct window *window, size_t limit)
{
    for (size_t offset = 1; offset < limit; offset++) {
        const struct record *record = whole_record_at(window, offset);
        if (record && is_plausible(record) && leads_on(window, offset))
            return offset;
    }
    return limit;
}

static struct pmuscope_error *starts_with_good_record(struct window *window, bool *good)
{
    *good = false;
    TRY(window_fill(window, sizeof(struct record)));
    if (window_size(window) < sizeof(struct record))
        return NULL;
    TRY(window_fill(window, ((const struct record *)window->at)->size + sizeof(struct record)));
    const struct record *record = whole_record_at(window, 0);
    if (!record)
        return NULL;
    size_t size = record->size;
    bool known = record_type_is_known(record->type);
    const struct record *next = (const void *)(window->at + size);
    *good =
        known && (record_attachment_size(record) || window_size(window) < size + sizeof(*next) ||
                  record_type_is_known(next->type));
    if (*good)
        return NULL;
    /* Either this size or the next header is wrong. It is the size if records resume within it. */
    TRY(window_fill(window, 2 * LOOKAHEAD));
    *good = leads_on(window, 0) || (known && find_resumption(window, size) == size);
    return NULL;
}

static struct pmuscope_error *skip_damage(struct window *window, struct framing_damage *damage)
{
    for (uint64_t skipped = 0;;) {
        TRY(window_fill(window, 2 * LOOKAHEAD));
        size_t limit = MIN(window_size(window), LOOKAHEAD);
        size_t offset = find_resumption(window, limit);
        bool at_end = offset == window_size(window);
        /* The next pass starts at offset 1. */
        size_t step = offset < limit || at_end ? offset : limit - 1;
        window->at += step;
        skipped += step;
        if (at_end) {
            damage->bytes_at_end += skipped;
            return NULL;
        }
        if (offset < limit) {
            damage->places++;
            damage->bytes += skipped;
            return NULL;
        }
    }
}

struct pmuscope_error *framing_find_record(struct window *window, struct framing_damage *damage)
{
    bool good;
    TRY(starts_with_good_record(window, &good));
    return good || !window_size(window) ? NULL : skip_damage(window, damage);
}
