#include "gpu/summary.h"

#include "base/text.h"

struct chosen_time {
    struct gpu_time_range *items; /* in order, and apart */
    size_t count, capacity;
};

static int compare_ranges(const void *left, const void *right)
{
    const struct gpu_time_range *a = left, *b = right;
    return COMPARE(a->start_ns, b->start_ns);
}

static struct pmuscope_error *choose_time(const struct gpu_timeline *timeline,
                                          const struct gpu_time_range *ranges, size_t count,
                                          struct chosen_time *chosen)
{
    for (size_t index = 0; index < count; index++)
        TRY(VECTOR_PUSH(chosen, ranges[index]));
    VECTOR_SORT(chosen, compare_ranges);
    uint64_t reached_ns = timeline->first_ns;
    VECTOR_FOR_EACH(range, chosen) {
        range->start_ns = MAX(range->start_ns, reached_ns);
        range->end_ns = MAX(MIN(range->end_ns, timeline->last_ns), range->start_ns);
        reached_ns = range->end_ns;
    }
    return NULL;
}

static size_t first_ending_after(const struct gpu_stored_series *series, uint64_t time_ns)
{
    size_t low = 0, high = series->spans.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (series->spans.items[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct pmuscope_error *find_part(struct gpu_reading *reading,
                                        const struct gpu_series_head *head, struct gpu_part **part)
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

static void add_range(struct gpu_part *part, const struct gpu_series_head *head,
                      const struct gpu_stored_series *series, struct gpu_time_range range)
{
    for (size_t at = first_ending_after(series, range.start_ns);
         at < series->spans.count && series->spans.items[at].start_ns < range.end_ns; at++) {
        const struct gpu_stored_span *stored = &series->spans.items[at];
        struct gpu_span span = {.metric = head->metric,
                                .source = head->source,
                                .start_ns = stored->start_ns,
                                .end_ns = stored->end_ns,
                                .value = stored->value,
                                .at_least = head->at_least,
                                .reasons = head->reasons};
        gpu_part_add(part, &span, range.start_ns, range.end_ns);
    }
}

struct pmuscope_error *gpu_timeline_summarise(const struct gpu_timeline *timeline,
                                              const struct gpu_time_range *ranges, size_t count,
                                              struct gpu_reading *reading)
{
    AUTO_FREE struct chosen_time chosen = {0};
    *reading = (struct gpu_reading){0};
    TRY(choose_time(timeline, ranges, count, &chosen));
    VECTOR_FOR_EACH(range, &chosen)
        reading->length_ns += range->end_ns - range->start_ns;
    for (size_t id = 0; id < timeline->series.count; id++) {
        struct gpu_series_head head = gpu_timeline_head(timeline, id);
        struct gpu_part *part;
        TRY(find_part(reading, &head, &part));
        VECTOR_FOR_EACH(range, &chosen)
            add_range(part, &head, &timeline->series.items[id], *range);
    }
    gpu_reading_finish(reading);
    return NULL;
}

static struct pmuscope_error *
find_track(struct gpu_tracks *tracks, const struct gpu_series_head *head, struct gpu_track **found)
{
    VECTOR_FOR_EACH(track, tracks) {
        *found = track;
        if (track->metric == head->metric && text_equal(track->part, head->part) &&
            text_equal(track->address, head->address))
            return NULL;
    }
    TRY(VECTOR_PUSH(
        tracks,
        (struct gpu_track){.address = head->address, .part = head->part, .metric = head->metric}));
    *found = VECTOR_LAST(tracks);
    return NULL;
}

static int compare_spans(const void *left, const void *right)
{
    const struct gpu_stored_span *a = left, *b = right;
    return COMPARE(a->start_ns, b->start_ns);
}

struct pmuscope_error *gpu_timeline_tracks(const struct gpu_timeline *timeline,
                                           struct gpu_tracks *tracks)
{
    for (size_t id = 0; id < timeline->series.count; id++) {
        struct gpu_series_head head = gpu_timeline_head(timeline, id);
        struct gpu_track *track;
        TRY(find_track(tracks, &head, &track));
        track->at_least |= head.at_least;
        VECTOR_FOR_EACH(span, &timeline->series.items[id].spans)
            if (!head.at_least || span->value > 0)
                TRY(VECTOR_PUSH(&track->spans, *span));
    }
    VECTOR_FOR_EACH(track, tracks)
        VECTOR_SORT(&track->spans, compare_spans);
    return NULL;
}

void gpu_tracks_free(struct gpu_tracks *tracks)
{
    VECTOR_FOR_EACH(track, tracks)
        VECTOR_FREE(&track->spans);
    VECTOR_FREE(tracks);
}
