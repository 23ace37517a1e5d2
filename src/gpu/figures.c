#include "gpu/figures.h"

#include <math.h>
#include <string.h>

#include "gpu/monitor.h"

struct pmuscope_gpu_monitor {
    struct notes *notes;
    struct gpu_monitor *monitor;
    struct gpu_reading reading;
    struct figure_list figures;
};

static struct pmuscope_gpu_figure describe(const struct gpu_device_reading *device,
                                           const struct gpu_part *part, enum gpu_metric metric)
{
    struct gpu_figure figure = gpu_part_figure(part, metric);
    return (struct pmuscope_gpu_figure){
        .device = device->address,
        .scope = gpu_kind_names[part->kind],
        .part = part->name,
        .pid = part->kind == GPU_PART_PROCESS ? part->number : 0,
        .name = gpu_metrics[metric].name,
        .value = figure.known ? figure.value : NAN,
        .at_least = figure.at_least,
        .source = gpu_source_names[figure.source],
        .detail = metric == GPU_THROTTLED_PERCENT ? part->throttle_reasons : "",
    };
}

struct pmuscope_error *gpu_list_figures(const struct gpu_device_reading *device,
                                        struct figure_list *list)
{
    VECTOR_FOR_EACH(part, &device->parts)
        for (enum gpu_metric metric = 0; metric < GPU_METRIC_COUNT; metric++)
            if (gpu_part_has(part, metric))
                TRY(VECTOR_PUSH(list,
                                (struct listed_figure){describe(device, part, metric), metric}));
    return NULL;
}

static struct pmuscope_error *copy_options(const struct pmuscope_gpu_options *given,
                                           struct pmuscope_gpu_options *options)
{
    if (!given)
        return NULL;
    if (given->size < sizeof(given->size))
        return error_new(EINVAL, "the size of the GPU options is not set");
    for (size_t at = sizeof(*options); at < given->size; at++)
        if (((const char *)given)[at])
            return error_new(E2BIG, "the GPU options need a newer libpmuscope");
    memcpy(options, given, MIN(given->size, sizeof(*options)));
    return NULL;
}

struct pmuscope_error *pmuscope_gpu_open(const struct pmuscope_gpu_options *given,
                                         struct pmuscope_gpu_monitor **opened)
{
    struct pmuscope_gpu_options options = {0};
    TRY(copy_options(given, &options));
    struct pmuscope_gpu_monitor *monitor = calloc(1, sizeof(*monitor));
    TRY_ALLOC(monitor);
    struct gpu_monitor_options wanted = {
        .sysfs = options.sysfs, .proc = options.proc, .use_pmu = options.use_pmu};
    struct pmuscope_error *error = notes_create(NULL, NULL, &monitor->notes);
    if (!error)
        error = gpu_monitor_create(&wanted, monitor->notes, &monitor->monitor);
    if (error)
        pmuscope_gpu_close(monitor);
    else
        *opened = monitor;
    return error;
}

void pmuscope_gpu_close(struct pmuscope_gpu_monitor *monitor)
{
    if (!monitor)
        return;
    gpu_monitor_destroy(monitor->monitor);
    notes_destroy(monitor->notes);
    gpu_reading_free(&monitor->reading);
    VECTOR_FREE(&monitor->figures);
    free(monitor);
}

struct pmuscope_error *pmuscope_gpu_read(struct pmuscope_gpu_monitor *monitor)
{
    monitor->figures.count = 0;
    gpu_reading_free(&monitor->reading);
    TRY(gpu_monitor_read(monitor->monitor, &monitor->reading));
    VECTOR_FOR_EACH(device, &monitor->reading.devices)
        TRY(gpu_list_figures(device, &monitor->figures));
    return NULL;
}

const struct pmuscope_gpu_figure *pmuscope_gpu_figure_at(const struct pmuscope_gpu_monitor *monitor,
                                                         size_t index)
{
    return index < monitor->figures.count ? &monitor->figures.items[index].figure : NULL;
}

const char *pmuscope_gpu_note_at(const struct pmuscope_gpu_monitor *monitor, size_t index)
{
    return notes_get(monitor->notes, index);
}
