#include "gpu/timeline.h"

#include "base/text.h"

enum {
    HEAD_MAX_SIZE = 3 * GPU_NAME_SIZE + GPU_REASONS_SIZE + 8,
    SPANS_PER_PAYLOAD = 1024,
};

#define LARGEST_VALUE 1e15

struct head {
    const char *address, *driver, *part, *reasons;
    uint8_t kind, metric, source, at_least;
    uint32_t tile;
};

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
    timeline->first_ns = timeline->last_ns ? MIN(timeline->first_ns, span.start_ns) : span.start_ns;
    timeline->last_ns = MAX(timeline->last_ns, span.end_ns);
    struct gpu_stored_span *last = series->spans.count ? VECTOR_LAST(&series->spans) : NULL;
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

static bool parse_head(struct cursor *cursor, struct head *head)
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
    struct head head;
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

struct chosen_range {
    uint64_t start_ns, end_ns;
    uint64_t chosen_before_ns;
};

/* In order and apart, so that the chosen time within any span takes two searches. */
struct chosen_time {
    struct chosen_range *items;
    size_t count, capacity;
};

static int compare_starts(const void *left, const void *right)
{
    const struct chosen_range *a = left, *b = right;
    return COMPARE(a->start_ns, b->start_ns);
}

static struct pmuscope_error *choose_time(const struct gpu_timeline *timeline,
                                          const struct gpu_time_range *ranges, size_t count,
                                          struct chosen_time *chosen)
{
    for (size_t index = 0; index < count; index++)
        TRY(VECTOR_PUSH(
            chosen, (struct chosen_range){.start_ns = ranges[index].start_ns,
                                          .end_ns = MIN(ranges[index].end_ns, timeline->last_ns)}));
    VECTOR_SORT(chosen, compare_starts);
    uint64_t reached_ns = timeline->first_ns, total_ns = 0;
    VECTOR_FOR_EACH(range, chosen) {
        range->start_ns = MAX(range->start_ns, reached_ns);
        range->end_ns = reached_ns = MAX(range->end_ns, range->start_ns);
        range->chosen_before_ns = total_ns;
        total_ns += range->end_ns - range->start_ns;
    }
    return NULL;
}

static uint64_t chosen_until(const struct chosen_time *chosen, uint64_t time_ns)
{
    size_t low = 0, high = chosen->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (chosen->items[middle].start_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return 0;
    const struct chosen_range *range = &chosen->items[low - 1];
    return range->chosen_before_ns + MIN(time_ns, range->end_ns) - range->start_ns;
}

static struct pmuscope_error *find_part(struct gpu_reading *reading, const struct head *head,
                                        struct gpu_part **part)
{
    size_t at = 0, index;
    while (at < reading->devices.count &&
           !text_equal(reading->devices.items[at].address, head->address))
        at++;
    TRY(VECTOR_RESIZE(&reading->devices, MAX(at + 1, reading->devices.count)));
    struct gpu_device_reading *device = &reading->devices.items[at];
    snprintf(device->address, sizeof(device->address), "%s", head->address);
    snprintf(device->driver, sizeof(device->driver), "%s", head->driver);
    TRY(gpu_device_reading_part(device, GPU_PART_DEVICE, "", 0, &index));
    TRY(gpu_device_reading_part(device, head->kind, head->part, (int)head->tile, &index));
    *part = &device->parts.items[index];
    return NULL;
}

static struct pmuscope_error *summarise_series(const struct gpu_timeline *timeline, size_t id,
                                               const struct chosen_time *chosen,
                                               struct gpu_reading *reading)
{
    const struct interned *bytes = &timeline->heads.values.items[id];
    struct cursor cursor = cursor_over(bytes->bytes, bytes->size);
    struct head head;
    struct gpu_part *part;
    parse_head(&cursor, &head);
    TRY(find_part(reading, &head, &part));
    VECTOR_FOR_EACH(stored, &timeline->series.items[id].spans) {
        struct gpu_span span = {.metric = head.metric,
                                .source = head.source,
                                .start_ns = chosen_until(chosen, stored->start_ns),
                                .end_ns = chosen_until(chosen, stored->end_ns),
                                .value = stored->value,
                                .at_least = head.at_least,
                                .reasons = head.reasons};
        gpu_part_add(part, &span, 0, UINT64_MAX);
    }
    return NULL;
}

struct pmuscope_error *gpu_timeline_summarise(const struct gpu_timeline *timeline,
                                              const struct gpu_time_range *ranges, size_t count,
                                              struct gpu_reading *reading)
{
    AUTO_FREE struct chosen_time chosen = {0};
    *reading = (struct gpu_reading){0};
    TRY(choose_time(timeline, ranges, count, &chosen));
    reading->length_ns = chosen_until(&chosen, UINT64_MAX);
    for (size_t id = 0; id < timeline->series.count; id++)
        TRY(summarise_series(timeline, id, &chosen, reading));
    gpu_reading_finish(reading);
    return NULL;
}
