#include "gpu/monitor.h"

#include <string.h>

#include "base/now.h"
#include "gpu/clients.h"
#include "gpu/counters.h"
#include "gpu/holders.h"
#include "gpu/sampler.h"
#include "gpu/ticker.h"

/* Like the fine period, it spreads its samples evenly over common periods and frame rates. */
#define THRIFTY_PERIOD_NS (23255 * NS_PER_US)
#define WAITING_PERIOD_NS (50 * NS_PER_MS)

enum {
    TICKS_PER_CLOSE_READING = 4
};

struct gpu_monitor {
    struct gpu_monitor_options options;
    struct notes *notes;
    struct holder_search *search;
    uint64_t start_ns;

    /* The rest is under the ticker's lock. */
    struct ticker ticker;
    struct gpu_device_list devices;
    uint64_t ticks, read_ns;
    struct pmuscope_error *thread_error;
};

static struct pmuscope_error *sample_all(struct gpu_monitor *monitor, bool everything)
{
    VECTOR_FOR_EACH(device, &monitor->devices) {
        gpu_counters_poll(device);
        TRY(gpu_device_sample(device, everything));
    }
    return NULL;
}

static uint64_t tick(void *context)
{
    struct gpu_monitor *monitor = context;
    bool closely = monitor->options.closely;
    bool everything = closely && ++monitor->ticks % TICKS_PER_CLOSE_READING == 0;
    monitor->thread_error = error_first(monitor->thread_error, sample_all(monitor, everything));
    if (closely || monitor->options.use_pmu)
        return TICKER_FINE_PERIOD_NS;
    VECTOR_FOR_EACH(device, &monitor->devices)
        if (device->totals.state == GPU_ACTIVE)
            return monitor->options.thrifty ? THRIFTY_PERIOD_NS : TICKER_FINE_PERIOD_NS;
    return WAITING_PERIOD_NS;
}

static struct pmuscope_error *open_counters(struct gpu_monitor *monitor)
{
    CLEANUP(pmu_set_cleanup) struct pmu_set *pmus = NULL;
    TRY(pmu_set_create(monitor->options.sysfs, &pmus));
    VECTOR_FOR_EACH(device, &monitor->devices)
        TRY(gpu_counters_open(device, pmus, monitor->notes));
    return NULL;
}

static struct pmuscope_error *begin_interval(struct gpu_monitor *monitor, uint64_t time_ns)
{
    monitor->read_ns = time_ns;
    VECTOR_FOR_EACH(device, &monitor->devices) {
        device->totals_since_ns = time_ns;
        TRY(gpu_clients_begin_interval(device));
        VECTOR_FOR_EACH(part, &device->totals.parts) {
            memset(part->series, 0, sizeof(part->series));
            part->throttle_reasons[0] = '\0';
        }
    }
    return NULL;
}

static struct pmuscope_error *start(struct gpu_monitor *monitor)
{
    const struct gpu_monitor_options *options = &monitor->options;
    TRY(gpu_devices_find(options->sysfs ?: "/sys", &monitor->devices));
    TRY(holder_search_create(options->proc ?: "/proc", &monitor->search));
    VECTOR_FOR_EACH(device, &monitor->devices) {
        device->listener = options->listener;
        device->may_rest = !options->closely;
        device->proc = holder_search_proc(monitor->search);
    }
    if (options->use_pmu)
        TRY(open_counters(monitor));
    TRY(holder_search_update(monitor->search, &monitor->devices));
    TRY(holder_search_publish(monitor->search, &monitor->devices));
    monitor->start_ns = now_ns(CLOCK_MONOTONIC);
    TRY(sample_all(monitor, true));
    VECTOR_FOR_EACH(device, &monitor->devices)
        gpu_counters_collect(device);
    TRY(begin_interval(monitor, monitor->start_ns));
    return ticker_start(&monitor->ticker, tick, monitor);
}

struct pmuscope_error *gpu_monitor_create(const struct gpu_monitor_options *options,
                                          struct notes *notes, struct gpu_monitor **created)
{
    CLEANUP(gpu_monitor_cleanup) struct gpu_monitor *monitor = malloc(sizeof(*monitor));
    TRY_ALLOC(monitor);
    *monitor =
        (struct gpu_monitor){.options = *options, .notes = notes, .ticker = TICKER_INITIALIZER};
    TRY(start(monitor));
    *created = TAKE(monitor);
    return NULL;
}

void gpu_monitor_destroy(struct gpu_monitor *monitor)
{
    if (!monitor)
        return;
    ticker_stop(&monitor->ticker);
    gpu_devices_free(&monitor->devices);
    holder_search_destroy(monitor->search);
    pmuscope_error_free(monitor->thread_error);
    free(monitor);
}

static bool is_absent_class(const struct gpu_device *device, size_t part)
{
    size_t index = part - GPU_FIRST_CLASS_PART;
    return index < GPU_CLASS_COUNT && device->known_classes &&
           !(device->known_classes & 1U << index);
}

static struct pmuscope_error *copy_totals(struct gpu_device *device, struct gpu_reading *reading)
{
    gpu_counters_collect(device);
    struct gpu_device_reading identity = device->totals;
    memset(&identity.parts, 0, sizeof(identity.parts));
    TRY(VECTOR_PUSH(&reading->devices, identity));
    struct gpu_device_reading *copy = VECTOR_LAST(&reading->devices);
    for (size_t part = 0; part < device->totals.parts.count; part++)
        if (!is_absent_class(device, part))
            TRY(VECTOR_PUSH(&copy->parts, device->totals.parts.items[part]));
    return NULL;
}

struct pmuscope_error *gpu_monitor_read(struct gpu_monitor *monitor, struct gpu_reading *reading)
{
    *reading = (struct gpu_reading){0};
    TRY(holder_search_update(monitor->search, &monitor->devices));

    TICKER_HOLD(&monitor->ticker);
    TRY(TAKE(monitor->thread_error));
    TRY(holder_search_publish(monitor->search, &monitor->devices));
    uint64_t time_ns = now_ns(CLOCK_MONOTONIC);
    TRY(sample_all(monitor, true));
    reading->elapsed_ns = time_ns - monitor->start_ns;
    reading->length_ns = time_ns - monitor->read_ns;
    VECTOR_FOR_EACH(device, &monitor->devices) {
        TRY(copy_totals(device, reading));
        if (device->totals.state == GPU_GONE)
            notes_add(monitor->notes, "the GPU %s went away; its figures end there",
                      device->totals.address);
    }
    gpu_reading_finish(reading);
    return begin_interval(monitor, time_ns);
}
