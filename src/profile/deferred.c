#include "profile/deferred.h"

/* The attr's flag bits follow read_format. Older headers have no name for this one. */
#define ATTR_DEFER_CALLCHAIN (UINT64_C(1) << 38)

struct waiting_sample {
    struct bound_sample bound; /* its record is a copy */
    uint64_t cookie;
    size_t length_at, marker_at; /* in the record: the chain's length, and its last two entries */
};

struct waiting_list {
    struct waiting_sample *items;
    size_t count, capacity;
};

bool event_defers_chains(const struct recorded_event *event)
{
    uint64_t flags;
    memcpy(&flags,
           (const char *)&event->attr + offsetof(struct perf_event_attr, read_format) +
               sizeof(event->attr.read_format),
           sizeof(flags));
    return flags & ATTR_DEFER_CALLCHAIN;
}

struct pmuscope_error *deferred_add_sample(struct deferred_chains *chains,
                                           const struct bound_sample *bound,
                                           struct workers *workers)
{
    struct sample sample;
    if (!sample_parse(&bound->layout->attr, bound->record, &sample) || sample.chain_length < 2 ||
        sample.chain[sample.chain_length - 2] != CONTEXT_USER_DEFERRED)
        return workers_add_copy(workers, *bound);

    struct hash_entry *entry;
    TRY_ALLOC(entry = hash_map_put(&chains->waiting_by_tid, sample.tid));
    if (!entry->pointer)
        TRY_ALLOC(entry->pointer = calloc(1, sizeof(struct waiting_list)));
    struct waiting_list *list = entry->pointer;
    TRY(VECTOR_RESERVE(list, list->count + 1));
    size_t chain_at = (size_t)((const char *)sample.chain - (const char *)bound->record);
    struct waiting_sample waiting = {
        .bound = *bound,
        .cookie = sample.chain[sample.chain_length - 1],
        .length_at = chain_at - sizeof(uint64_t),
        .marker_at = chain_at + (sample.chain_length - 2) * sizeof(uint64_t),
    };
    void *copy;
    TRY_ALLOC(copy = malloc(bound->record->size));
    waiting.bound.record = memcpy(copy, bound->record, bound->record->size);
    return VECTOR_PUSH(list, waiting);
}

/* Replaces the marker and the cookie with the user frames. */
static struct pmuscope_error *add_joined(const struct waiting_sample *waiting, struct cursor frames,
                                         struct workers *workers)
{
    const char *old = (const char *)waiting->bound.record;
    size_t old_size = waiting->bound.record->size;
    size_t tail_at = waiting->marker_at + 2 * sizeof(uint64_t);
    uint64_t context = PERF_CONTEXT_USER;
    if (old_size + frames.left > RECORD_MAX_SIZE)
        return workers_add_copy(workers, waiting->bound);
    AUTO_FREE char *joined = malloc(old_size + frames.left);
    TRY_ALLOC(joined);
    char *out = mempcpy(joined, old, waiting->marker_at);
    out = mempcpy(out, &context, sizeof(context));
    out = mempcpy(out, frames.at, frames.left);
    out = mempcpy(out, old + tail_at, old_size - tail_at);
    *(unaligned_u64 *)(joined + waiting->length_at) += frames.left / sizeof(uint64_t) - 1;
    ((struct record *)joined)->size = (uint16_t)(out - joined);

    struct bound_sample bound = waiting->bound;
    bound.record = (const struct record *)joined;
    return workers_add_copy(workers, bound);
}

static void clear(struct waiting_list *list)
{
    VECTOR_FOR_EACH(waiting, list)
        free((void *)waiting->bound.record);
    list->count = 0;
}

struct pmuscope_error *deferred_complete(struct deferred_chains *chains, uint32_t tid,
                                         const struct record *record, struct workers *workers)
{
    struct waiting_list *list = hash_map_pointer(&chains->waiting_by_tid, tid);
    struct cursor body = record_body(record);
    uint64_t cookie = cursor_u64(&body), length = cursor_u64(&body);
    struct cursor frames = cursor_split(&body, MIN(length, UINT16_MAX) * sizeof(uint64_t));
    if (!list || body.overrun)
        return NULL;
    VECTOR_FOR_EACH(waiting, list)
        TRY(waiting->cookie == cookie ? add_joined(waiting, frames, workers)
                                      : workers_add_copy(workers, waiting->bound));
    clear(list);
    return NULL;
}

struct pmuscope_error *deferred_give_up(struct deferred_chains *chains, struct workers *workers)
{
    HASH_MAP_FOR_EACH(entry, &chains->waiting_by_tid) {
        struct waiting_list *list = entry->pointer;
        VECTOR_FOR_EACH(waiting, list)
            TRY(workers_add_copy(workers, waiting->bound));
        clear(list);
    }
    return NULL;
}

void deferred_free(struct deferred_chains *chains)
{
    HASH_MAP_FOR_EACH(entry, &chains->waiting_by_tid) {
        struct waiting_list *list = entry->pointer;
        if (!list)
            continue;
        clear(list);
        VECTOR_FREE(list);
        free(list);
    }
    hash_map_free(&chains->waiting_by_tid);
}
