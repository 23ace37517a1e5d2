#include "perfdata/framing.h"

#include "perfdata/sample.h"

enum {
    CONVINCING_RUN = 3, /* a position is believed after this many credible records in a row */
    MISC_UNUSED_BITS = 0x0ff8,
    AUXTRACE_SIZE = 48,
    TRACING_DATA_MAX_SIZE = 16 /* simpleperf's was longer, and held the data itself */
};
#define LOOKAHEAD ((CONVINCING_RUN + 1) * 64 * KIB)
#define ATTACHMENT_MAX_SIZE (UINT64_C(1) << 36)

uint64_t record_attachment_size(const struct record *record)
{
    struct cursor body = record_body(record);
    if (record->type == RECORD_TRACING_DATA && record->size <= TRACING_DATA_MAX_SIZE)
        return ALIGN_UP((uint64_t)cursor_u32(&body), sizeof(uint64_t));
    return record->type == RECORD_AUXTRACE ? cursor_u64(&body) : 0;
}

static const struct record *header_at(const struct window *window, size_t offset)
{
    bool fits = offset + sizeof(struct record) <= window_size(window);
    return fits ? (const void *)(window->at + offset) : NULL;
}

static const struct record *whole_record_at(const struct window *window, size_t offset)
{
    const struct record *record = header_at(window, offset);
    bool whole =
        record && record->size >= sizeof(*record) && record->size <= window_size(window) - offset;
    return whole ? record : NULL;
}

static bool has_size_of_its_type(const struct record *record)
{
    if (record->type == RECORD_FINISHED_ROUND)
        return record->size == sizeof(*record);
    if (record->type == RECORD_AUXTRACE)
        return record->size == AUXTRACE_SIZE;
    return record->type >= RECORD_FIRST_TOOL_TYPE || record->size % sizeof(uint32_t) == 0;
}

/* Whether a record of a known type is at `offset`, and its size leads to more of them. */
static bool records_resume_at(const struct window *window, size_t offset)
{
    const struct record *record = whole_record_at(window, offset);
    if (!record || !record_type_is_known(record->type) || (record->misc & MISC_UNUSED_BITS))
        return false;
    for (int run = 0; run < CONVINCING_RUN; run++) {
        record = header_at(window, offset);
        /* The input may end inside a record, but a first size that leads there shows nothing. */
        if (!record)
            return run > 1 || offset == window_size(window);
        if (!header_is_credible(record) || !has_size_of_its_type(record))
            return false;
        offset += record->size;
    }
    return true;
}

/* The first offset after `start` and before `limit` at which records seem to resume, or `limit`. */
static size_t find_resumption(const struct window *window, size_t start, size_t limit, size_t step)
{
    size_t offset = start + step;
    while (offset < limit && !records_resume_at(window, offset))
        offset += step;
    return MIN(offset, limit);
}

/* Where the window's first record may really end, if its size is damaged. */
static size_t find_inner_end(const struct window *window, size_t start)
{
    const struct record *record = header_at(window, 0);
    bool is_aligned = record->type < RECORD_FIRST_TOOL_TYPE;
    return find_resumption(window, start, record->size, is_aligned ? sizeof(uint32_t) : 1);
}

static bool records_fill(const struct window *window, size_t offset, size_t end)
{
    size_t count = 0;
    for (const struct record *record; offset < end; offset += record->size, count++)
        if (!(record = whole_record_at(window, offset)) || !header_is_credible(record))
            return false;
    return offset == end && count > 1;
}

/* A damaged size may happen to lead to a later record. Those in between then fill its end. */
static bool hides_records(const struct window *window)
{
    enum {
        MAX_TRIES = 8
    };
    size_t size = header_at(window, 0)->size, offset = 0;
    for (int i = 0; i < MAX_TRIES && (offset = find_inner_end(window, offset)) < size; i++)
        if (records_fill(window, offset, size))
            return true;
    return false;
}

static bool attachment_fits(const struct window *window, const struct record *record)
{
    uint64_t size = record_attachment_size(record);
    bool is_pipe = window->source && !window->may_continue;
    return size <= (is_pipe ? ATTACHMENT_MAX_SIZE : window_size(window) - record->size);
}

/* For a whole record at the window's start. */
static struct pmuscope_error *judge(struct framing *framing, struct window *window, bool *good)
{
    const struct record record = *header_at(window, 0), *next = header_at(window, record.size);
    *good = has_size_of_its_type(&record) && attachment_fits(window, header_at(window, 0));
    if (!*good || record_attachment_size(header_at(window, 0)))
        return NULL;
    bool is_credible = header_is_credible(&record);
    bool leads_on = !next || header_is_credible(next);
    if (is_credible && leads_on) {
        bool from_kernel = record.type < RECORD_FIRST_TOOL_TYPE;
        bool is_unusual = from_kernel && record.size > framing->largest_believed;
        /* What does not compress is stored as it is, so these do hold records. */
        bool is_packed = record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2;
        if (is_unusual || (framing->is_lost && !is_packed))
            *good = !hides_records(window);
        if (is_unusual && *good)
            framing->largest_believed = record.size;
        return NULL;
    }
    *good = is_credible ||
            (record.size % sizeof(uint32_t) == 0 && (leads_on || next->type == record.type));
    if (!*good)
        return NULL;
    /* Either this size or the next header is wrong. It is the size if records resume within it. */
    TRY(window_fill(window, LOOKAHEAD));
    *good = find_inner_end(window, 0) == record.size;
    return NULL;
}

static struct pmuscope_error *skip_damage(struct window *window)
{
    for (;;) {
        TRY(window_fill(window, 2 * LOOKAHEAD));
        size_t limit = MIN(window_size(window), LOOKAHEAD);
        size_t offset = find_resumption(window, 0, limit, 1);
        if (offset < limit || offset == window_size(window)) {
            window->at += offset;
            return NULL;
        }
        /* The next pass starts at offset 1. */
        window->at += limit - 1;
    }
}

struct pmuscope_error *framing_find_record(struct framing *framing, struct window *window,
                                           bool *found)
{
    for (*found = false;; framing->is_lost = true) {
        TRY(window_fill(window, sizeof(struct record)));
        size_t size = header_at(window, 0) ? header_at(window, 0)->size : sizeof(struct record);
        TRY(window_fill(window, size + sizeof(struct record)));
        if (!window_size(window) || (window->may_continue && window_size(window) < size))
            return NULL;
        if (whole_record_at(window, 0))
            TRY(judge(framing, window, found));
        if (*found)
            break;
        TRY(skip_damage(window));
    }
    framing->gaps += framing->is_lost;
    framing->is_lost = false;
    return NULL;
}
