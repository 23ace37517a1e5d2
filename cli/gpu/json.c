#include <math.h>

#include "base/text.h"
#include "gpu/formats.h"

static json_t *figure_json(struct gpu_figure figure, enum gpu_metric metric)
{
    if (!figure.known)
        return json_null();
    if (text_equal(gpu_metrics[metric].unit, "B"))
        return figure.value < 0x1p63 ? json_integer((json_int_t)figure.value) : json_null();
    return json_real(round(figure.value * 100) / 100);
}

static struct pmuscope_error *add_figures(json_t *object, const struct gpu_part *part)
{
    AUTO_JSON json_t *sources = json_object();
    AUTO_JSON json_t *lower_bounds = json_array();
    for (enum gpu_metric metric = 0; metric < GPU_METRIC_COUNT; metric++) {
        if (!gpu_part_has(part, metric))
            continue;
        const char *name = gpu_metrics[metric].name;
        struct gpu_figure figure = gpu_part_figure(part, metric);
        TRY(json_put(object, name, figure_json(figure, metric)));
        if (figure.known)
            TRY(json_put(sources, name, json_string(gpu_source_names[figure.source])));
        if (figure.at_least)
            TRY(json_push(lower_bounds, json_string(name)));
    }
    if (json_array_size(lower_bounds))
        TRY(json_put(object, "at_least", TAKE(lower_bounds)));
    return json_put(object, "sources", TAKE(sources));
}

static struct pmuscope_error *add_reasons(json_t *object, const struct gpu_part *gt)
{
    char words[GPU_REASONS_SIZE], *rest = memcpy(words, gt->throttle_reasons, sizeof(words));
    AUTO_JSON json_t *reasons =
        gpu_part_figure(gt, GPU_THROTTLED_PERCENT).known ? json_array() : json_null();
    for (const char *word; json_is_array(reasons) && (word = text_next_piece(&rest, " "));)
        TRY(json_push(reasons, json_text(word)));
    return json_put(object, "throttle_reasons", TAKE(reasons));
}

static struct pmuscope_error *add_parts(json_t *object, const char *key,
                                        const struct gpu_device_reading *device,
                                        enum gpu_part_kind kind)
{
    AUTO_JSON json_t *parts = json_array();
    VECTOR_FOR_EACH(part, &device->parts) {
        if (part->kind != kind)
            continue;
        AUTO_JSON json_t *entry = json_object();
        TRY(json_put(entry, kind == GPU_PART_PROCESS ? "command" : "name", json_text(part->name)));
        if (kind != GPU_PART_ENGINE)
            TRY(json_put(entry, kind == GPU_PART_GT ? "tile" : "pid", json_integer(part->number)));
        if (kind == GPU_PART_GT)
            TRY(add_reasons(entry, part));
        TRY(add_figures(entry, part));
        TRY(json_push(parts, TAKE(entry)));
    }
    return json_put(object, key, TAKE(parts));
}

static struct pmuscope_error *add_device(json_t *devices, const struct gpu_device_reading *device,
                                         bool live)
{
    AUTO_JSON json_t *object = json_object();
    TRY(json_put(object, "address", json_text(device->address)));
    TRY(json_put(object, "driver", json_text(device->driver)));
    if (live) {
        TRY(json_put(object, "card", json_text(device->card)));
        TRY(json_put(object, "state", json_string(gpu_state_names[device->state])));
        TRY(json_put(object, "all_processes_visible",
                     json_boolean(!device->some_processes_hidden)));
    }
    TRY(add_figures(object, &device->parts.items[0]));
    TRY(add_parts(object, "gts", device, GPU_PART_GT));
    TRY(add_parts(object, "engines", device, GPU_PART_ENGINE));
    if (live)
        TRY(add_parts(object, "processes", device, GPU_PART_PROCESS));
    return json_push(devices, TAKE(object));
}

static json_t *seconds_json(uint64_t ns)
{
    uint64_t microseconds = ns / NS_PER_US;
    return json_real((double)microseconds / 1e6);
}

struct pmuscope_error *gpu_add_json(json_t *object, const struct gpu_reading *reading, bool live)
{
    AUTO_JSON json_t *devices = json_array();
    VECTOR_FOR_EACH(device, &reading->devices)
        TRY(add_device(devices, device, live));
    if (live)
        TRY(json_put(object, "time", seconds_json(reading->elapsed_ns)));
    TRY(json_put(object, "seconds", seconds_json(reading->length_ns)));
    return json_put(object, "devices", TAKE(devices));
}
