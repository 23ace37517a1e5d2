#include "gpu/reading.h"

#include <math.h>

#include "base/text.h"

enum {
    OF_DEVICE = 1 << GPU_PART_DEVICE,
    OF_GT = 1 << GPU_PART_GT,
    OF_ENGINE = 1 << GPU_PART_ENGINE,
    OF_PROCESS = 1 << GPU_PART_PROCESS,

    NEGLIGIBLE_PERCENT_OF_TIME = 1,
};

const struct gpu_metric_info gpu_metrics[GPU_METRIC_COUNT] = {
    [GPU_ACTUAL_MHZ] = {"actual_mhz", "MHz", OF_GT, "Mean clock, idle time included"},
    [GPU_ACTUAL_MIN_MHZ] = {"actual_min_mhz", "MHz", OF_GT, "Lowest clock seen"},
    [GPU_ACTUAL_MAX_MHZ] = {"actual_max_mhz", "MHz", OF_GT, "Highest clock seen"},
    [GPU_AWAKE_MHZ] = {"awake_mhz", "MHz", OF_GT, "Mean clock, idle time left out"},
    [GPU_REQUESTED_MHZ] = {"requested_mhz", "MHz", OF_GT, "Mean request, idle time left out"},
    [GPU_LIMIT_MHZ] = {"limit_mhz", "MHz", OF_GT, "Highest clock allowed"},
    [GPU_IDLE_PERCENT] = {"idle_percent", "%", OF_GT, "Time in C6 or suspended"},
    [GPU_THROTTLED_PERCENT] = {"throttled_percent", "%", OF_GT, "Time throttled"},
    [GPU_COVERED_PERCENT] = {"covered_percent", "%", OF_GT, "Time in which the clock was seen"},
    [GPU_LOAD_PERCENT] = {"load_percent", "%", OF_ENGINE | OF_PROCESS, "Time busy"},
    [GPU_CLASS_PERCENT] = {"render_percent", "%", OF_PROCESS, "Load on the render engines"},
    {"copy_percent", "%", OF_PROCESS, "Load on the copy engines"},
    {"video_percent", "%", OF_PROCESS, "Load on the video engines"},
    {"video_enhance_percent", "%", OF_PROCESS, "Load on the video enhancement engines"},
    {"compute_percent", "%", OF_PROCESS, "Load on the compute engines"},
    [GPU_MEMORY_BYTES] = {"memory_bytes", "B", OF_PROCESS, "Resident memory in all regions"},
    [GPU_VRAM_BYTES] = {"vram_bytes", "B", OF_PROCESS, "Resident memory on the card"},
    [GPU_POWER_WATTS] = {"power_watts", "W", OF_DEVICE, "Mean power"},
    [GPU_TEMPERATURE_CELSIUS] = {"temperature_celsius", "C", OF_DEVICE, "Temperature"},
};

const char *const gpu_class_names[] = {"render", "copy", "video", "video-enhance", "compute"};
const char *const gpu_class_abbreviations[] = {"rcs", "bcs", "vcs", "vecs", "ccs"};
const char *const gpu_kind_names[] = {"device", "gt", "engine", "process"};
const char *const gpu_source_names[] = {"", "runtime_status", "sysfs", "hwmon", "fdinfo", "pmu"};
const char *const gpu_state_names[] = {"active", "resting", "suspended", "gone"};

static struct gpu_figure mean_figure(const struct gpu_part *part, enum gpu_metric metric)
{
    const struct gpu_series *series = &part->series[metric];
    if (!series->mean.ns)
        return (struct gpu_figure){0};
    double value = time_mean_value(&series->mean);
    bool at_least = series->at_least_ns * 100 > series->mean.ns * NEGLIGIBLE_PERCENT_OF_TIME;
    /* "At least nothing" is no knowledge at all. */
    if (at_least && value == 0)
        return (struct gpu_figure){0};
    /* Counters tick on other clocks than ours, so a share can come out a little over the whole. */
    if (text_equal(gpu_metrics[metric].unit, "%"))
        value = MIN(value, 100);
    return (struct gpu_figure){
        .known = true, .at_least = at_least, .value = value, .source = series->source};
}

static struct gpu_figure extreme_clock(const struct gpu_part *part, bool highest)
{
    const struct gpu_series *actual = &part->series[GPU_ACTUAL_MHZ];
    if (!actual->mean.ns || actual->has_no_range)
        return (struct gpu_figure){0};
    return (struct gpu_figure){.known = true,
                               .value = highest ? actual->mean.most : actual->mean.least,
                               .source = actual->source};
}

static struct gpu_figure busiest_class(const struct gpu_part *part)
{
    struct gpu_figure busiest = {0};
    for (unsigned index = 0; index < GPU_CLASS_COUNT; index++) {
        struct gpu_figure load = mean_figure(part, GPU_CLASS_PERCENT + index);
        if (load.known && (!busiest.known || load.value > busiest.value))
            busiest = load;
    }
    return busiest;
}

struct gpu_figure gpu_part_figure(const struct gpu_part *part, enum gpu_metric metric)
{
    if (metric == GPU_ACTUAL_MIN_MHZ || metric == GPU_ACTUAL_MAX_MHZ)
        return extreme_clock(part, metric == GPU_ACTUAL_MAX_MHZ);
    if (metric == GPU_LOAD_PERCENT && part->kind == GPU_PART_PROCESS)
        return busiest_class(part);
    return mean_figure(part, metric);
}

static bool has_word(const char *words, const char *word, size_t length)
{
    for (; *words; words += strspn(words, " ")) {
        size_t next = strcspn(words, " ");
        if (next == length && memcmp(words, word, length) == 0)
            return true;
        words += next;
    }
    return false;
}

static void add_reasons(char known[GPU_REASONS_SIZE], const char *reasons)
{
    while (*(reasons += strspn(reasons, " "))) {
        size_t length = strcspn(reasons, " "), used = strlen(known);
        if (!has_word(known, reasons, length) && used + length + 2 <= GPU_REASONS_SIZE)
            snprintf(known + used, GPU_REASONS_SIZE - used, "%s%.*s", used ? " " : "", (int)length,
                     reasons);
        reasons += length;
    }
}

void gpu_part_add(struct gpu_part *part, const struct gpu_span *span, uint64_t from_ns,
                  uint64_t to_ns)
{
    uint64_t start_ns = MAX(span->start_ns, from_ns), end_ns = MIN(span->end_ns, to_ns);
    if (start_ns >= end_ns)
        return;
    struct gpu_series *series = &part->series[span->metric];
    time_mean_add(&series->mean, span->value, end_ns - start_ns);
    series->at_least_ns += span->at_least ? end_ns - start_ns : 0;
    series->source = MAX(series->source, span->source);
    if (span->reasons)
        add_reasons(part->throttle_reasons, span->reasons);
}

void gpu_part_set(struct gpu_part *part, enum gpu_metric metric, enum gpu_source source,
                  double value)
{
    part->series[metric] = (struct gpu_series){.source = source, .has_no_range = true};
    time_mean_add(&part->series[metric].mean, value, 1);
}

struct pmuscope_error *gpu_device_reading_part(struct gpu_device_reading *device,
                                               enum gpu_part_kind kind, const char *name,
                                               int number, size_t *index)
{
    for (*index = 0; *index < device->parts.count; ++*index) {
        const struct gpu_part *part = &device->parts.items[*index];
        if (part->kind == kind &&
            (kind == GPU_PART_PROCESS ? part->number == number : text_equal(part->name, name)))
            return NULL;
    }
    struct gpu_part part = {.kind = kind, .number = number};
    snprintf(part.name, sizeof(part.name), "%s", name);
    return VECTOR_PUSH(&device->parts, part);
}

static size_t class_order(const struct gpu_part *engine)
{
    size_t index = 0;
    while (index < GPU_CLASS_COUNT && !text_equal(engine->name, gpu_class_names[index]))
        index++;
    return index;
}

static int compare_parts(const void *left, const void *right)
{
    const struct gpu_part *a = left, *b = right;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    if (a->kind != GPU_PART_PROCESS)
        return COMPARE(class_order(a), class_order(b)) ?: strverscmp(a->name, b->name);
    /* Whole points, or rows would trade places over noise. */
    int order = COMPARE(lround(busiest_class(b).value), lround(busiest_class(a).value));
    if (!order)
        order =
            COMPARE(mean_figure(b, GPU_MEMORY_BYTES).value, mean_figure(a, GPU_MEMORY_BYTES).value);
    return order ?: COMPARE(a->number, b->number);
}

void gpu_reading_finish(struct gpu_reading *reading)
{
    VECTOR_FOR_EACH(device, &reading->devices) {
        VECTOR_FOR_EACH(part, &device->parts) {
            const struct gpu_series *actual = &part->series[GPU_ACTUAL_MHZ];
            if (actual->mean.ns && reading->length_ns)
                gpu_part_set(part, GPU_COVERED_PERCENT, actual->source,
                             100 * (double)actual->mean.ns / (double)reading->length_ns);
        }
        VECTOR_SORT(&device->parts, compare_parts);
    }
}

void gpu_reading_free(struct gpu_reading *reading)
{
    VECTOR_FOR_EACH(device, &reading->devices)
        VECTOR_FREE(&device->parts);
    VECTOR_FREE(&reading->devices);
}
