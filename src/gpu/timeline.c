#include "gpu/timeline.h"

enum {
    HEAD_MAX_SIZE = 3 * GPU_NAME_SIZE + GPU_REASONS_SIZE + 8,
    SPANS_PER_PAYLOAD = 1024,
};

#define LARGEST_VALUE 1e15

void gpu_timeline_free(struct gpu_timeline *timeline)
{
    VECTOR_FOR_EACH(series, &timeline->series)
        VECTOR_FREE(&series->spans);
    VECTOR_FREE(&timeline->series);
    intern_table_free(&timeline->heads);
    *timeline = (struct gpu_timeline){0};
}

static struct pmuscope_error *add_span(struct gpu_timeline *timeline, uint32_t id,
                                       struct gpu_stored_span span)
{
    struct gpu_stored_series *series = &timeline->series.items[id];
    struct gpu_stored_span *last = series->spans.count ? VECTOR_LAST(&series->spans) : NULL;
    /* Each payload was moved to the samples' clock by itself, so neighbours may overlap a little.
     */
    span.start_ns = MAX(span.start_ns, last ? last->end_ns : 0);
    if (span.start_ns >= span.end_ns)
        return NULL;
    timeline->first_ns = timeline->last_ns ? MIN(timeline->first_ns, span.start_ns) : span.start_ns;
    timeline->last_ns = MAX(timeline->last_ns, span.end_ns);
    if (!last || last->end_ns != span.start_ns || last->value != span.value)
        return VECTOR_PUSH(&series->spans, span);
    last->end_ns = span.end_ns;
    return NULL;
}

static struct pmuscope_error *find_series(struct gpu_timeline *timeline, const void *head,
                                          size_t size, uint32_t *id)
{
    if (intern_find(&timeline->heads, head, size, id))
        return NULL;
    if (timeline->series.count == GPU_TIMELINE_MAX_SERIES)
        return error_new(EBADMSG, "the GPU readings have more than the limit of %d series",
                         GPU_TIMELINE_MAX_SERIES);
    TRY(VECTOR_RESERVE(&timeline->series, timeline->series.count + 1));
    TRY(intern(&timeline->heads, head, size, id));
    return VECTOR_RESIZE(&timeline->series, timeline->heads.values.count);
}

struct pmuscope_error *gpu_timeline_add(struct gpu_timeline *timeline,
                                        const struct gpu_device_reading *device,
                                        const struct gpu_part *part, const struct gpu_span *span)
{
    char head[HEAD_MAX_SIZE], *end = head;
    const char *texts[] = {device->address, device->driver, part->name, span->reasons ?: ""};
    for (size_t index = 0; index < COUNT_OF(texts); index++)
        end = mempcpy(end, texts[index], strlen(texts[index]) + 1);
    const uint8_t codes[] = {(uint8_t)part->kind, (uint8_t)span->metric, (uint8_t)span->source,
                             span->at_least};
    end = mempcpy(end, codes, sizeof(codes));
    end = mempcpy(end, &(uint32_t){(uint32_t)part->number}, sizeof(uint32_t));
    uint32_t id;
    TRY(find_series(timeline, head, (size_t)(end - head), &id));
    return add_span(timeline, id,
                    (struct gpu_stored_span){span->start_ns, span->end_ns, span->value});
}

struct pmuscope_error *gpu_timeline_write(const struct gpu_timeline *timeline, uint64_t shift_ns,
                                          gpu_payload_writer *write, const void *context)
{
    char payload[HEAD_MAX_SIZE + sizeof(uint32_t) +
                 SPANS_PER_PAYLOAD * sizeof(struct gpu_stored_span)];
    for (size_t id = 0; id < timeline->series.count; id++) {
        const struct interned *head = &timeline->heads.values.items[id];
        const struct gpu_stored_series *series = &timeline->series.items[id];
        for (size_t first = 0; first < series->spans.count; first += SPANS_PER_PAYLOAD) {
            uint32_t count = (uint32_t)MIN(series->spans.count - first, SPANS_PER_PAYLOAD);
            char *end = mempcpy(mempcpy(payload, head->bytes, head->size), &count, sizeof(count));
            for (size_t index = first; index < first + count; index++) {
                struct gpu_stored_span span = series->spans.items[index];
                span.start_ns += shift_ns;
                span.end_ns += shift_ns;
                end = mempcpy(end, &span, sizeof(span));
            }
            TRY(write(context, payload, (size_t)(end - payload)));
        }
    }
    return NULL;
}

static bool parse_head(struct cursor *cursor, struct gpu_series_head *head)
{
    head->address = cursor_text(cursor);
    head->driver = cursor_text(cursor);
    head->part = cursor_text(cursor);
    head->reasons = cursor_text(cursor);
    head->kind = cursor_u8(cursor);
    head->metric = cursor_u8(cursor);
    head->source = cursor_u8(cursor);
    head->at_least = cursor_u8(cursor);
    head->tile = cursor_u32(cursor);
    return !cursor->overrun && strlen(head->address) < GPU_NAME_SIZE &&
           strlen(head->driver) < GPU_NAME_SIZE && strlen(head->part) < GPU_NAME_SIZE &&
           strlen(head->reasons) < GPU_REASONS_SIZE && head->kind < GPU_PART_PROCESS &&
           head->metric < GPU_METRIC_COUNT && head->source < GPU_SOURCE_COUNT &&
           (head->kind != GPU_PART_DEVICE || !*head->part);
}

static bool next_span(struct cursor *spans, struct gpu_stored_span *span)
{
    cursor_read(spans, span, sizeof(*span));
    return !spans->overrun && span->start_ns < span->end_ns && span->value >= 0 &&
           span->value <= LARGEST_VALUE;
}

struct pmuscope_error *gpu_timeline_read(struct gpu_timeline *timeline, const struct record *record)
{
    struct extension extension;
    if (!extension_parse(record, &extension) || extension.kind != EXTENSION_GPU)
        return NULL;
    struct cursor cursor = extension.payload;
    struct gpu_series_head head;
    if (extension.version != GPU_PAYLOAD_VERSION || !parse_head(&cursor, &head)) {
        timeline->unreadable_records++;
        return NULL;
    }
    uint32_t id;
    TRY(find_series(timeline, extension.payload.at, extension.payload.left - cursor.left, &id));
    for (uint32_t count = cursor_u32(&cursor); count || cursor.overrun; count--) {
        struct gpu_stored_span span;
        if (!next_span(&cursor, &span)) {
            timeline->unreadable_records++;
            break;
        }
        TRY(add_span(timeline, id, span));
    }
    return NULL;
}

struct gpu_series_head gpu_timeline_head(const struct gpu_timeline *timeline, size_t series)
{
    const struct interned *bytes = &timeline->heads.values.items[series];
    struct cursor cursor = cursor_over(bytes->bytes, bytes->size);
    struct gpu_series_head head;
    parse_head(&cursor, &head);
    return head;
}
