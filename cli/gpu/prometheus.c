#include <math.h>

#include "base/text.h"
#include "gpu/figures.h"
#include "gpu/formats.h"

#define PREFIX "pmuscope_gpu_"

/* Prometheus wants base units. */
static const struct {
    const char *ours, *theirs;
    double factor;
} conversions[] = {{"_mhz", "_hertz", 1e6}, {"_percent", "_ratio", 0.01}};

static struct pmuscope_error *add_reasons(struct prometheus *page,
                                          const struct pmuscope_gpu_figure *figure)
{
    static const struct prometheus_family family = {
        .name = PREFIX "gt_throttle_reason", .help = "1 for each reason seen in the interval"};
    AUTO_FREE char *words = strdup(figure->detail);
    TRY_ALLOC(words);
    char *rest = words;
    for (const char *word; (word = text_next_piece(&rest, " "));) {
        const struct prometheus_label labels[] = {
            {"device", figure->device}, {"gt", figure->part}, {"reason", word}};
        TRY(prometheus_add(page, &family, labels, COUNT_OF(labels), 1));
    }
    return NULL;
}

static struct pmuscope_error *add_figure(struct prometheus *page,
                                         const struct listed_figure *listed)
{
    const struct pmuscope_gpu_figure *figure = &listed->figure;
    size_t stem = strlen(figure->name);
    const char *suffix = "";
    double value = figure->value;
    for (size_t index = 0; index < COUNT_OF(conversions); index++) {
        if (text_ends_with(figure->name, conversions[index].ours)) {
            stem -= strlen(conversions[index].ours);
            suffix = conversions[index].theirs;
            value *= conversions[index].factor;
        }
    }
    char name[96], pid[16] = "";
    snprintf(name, sizeof(name), PREFIX "%s_%.*s%s", figure->scope, (int)stem, figure->name,
             suffix);
    if (figure->pid)
        snprintf(pid, sizeof(pid), "%d", figure->pid);
    const struct prometheus_label labels[] = {
        {"device", figure->device},
        {figure->pid ? "command" : figure->scope, figure->part},
        {"pid", pid}};
    struct prometheus_family family = {.name = name, .help = gpu_metrics[listed->metric].meaning};
    TRY(prometheus_add(page, &family, labels, COUNT_OF(labels), value));
    return add_reasons(page, figure);
}

static struct pmuscope_error *add_state(struct prometheus *page,
                                        const struct gpu_device_reading *device)
{
    static const struct prometheus_family state = {.name = PREFIX "device_state",
                                                   .help = "1 for the state that it is in"};
    static const struct prometheus_family visible = {
        .name = PREFIX "device_all_processes_visible",
        .help = "0 if engine loads from fdinfo are only lower bounds"};
    struct prometheus_label labels[] = {
        {"device", device->address}, {"driver", device->driver}, {"state", NULL}};
    TRY(prometheus_add(page, &visible, labels, 1, !device->some_processes_hidden));
    for (enum gpu_state each = GPU_ACTIVE; each <= GPU_GONE; each++) {
        labels[2].value = gpu_state_names[each];
        TRY(prometheus_add(page, &state, labels, COUNT_OF(labels), each == device->state));
    }
    return NULL;
}

struct pmuscope_error *gpu_save_prometheus(const struct gpu_reading *reading, const char *path)
{
    CLEANUP(prometheus_free) struct prometheus page = {0};
    AUTO_FREE struct figure_list figures = {0};
    VECTOR_FOR_EACH(device, &reading->devices) {
        TRY(add_state(&page, device));
        TRY(gpu_list_figures(device, &figures));
    }
    VECTOR_FOR_EACH(listed, &figures)
        if (!isnan(listed->figure.value))
            TRY(add_figure(&page, listed));
    return prometheus_save(&page, path);
}
