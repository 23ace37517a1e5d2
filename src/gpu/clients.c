#include "gpu/clients.h"

#include "base/file.h"
#include "base/now.h"
#include "base/text.h"
#include "gpu/gt.h"
#include "gpu/holders.h"

enum {
    FDINFO_SIZE = 8192
};

/* What the clients of one process, or all of them, did between two readings. */
struct usage {
    double percent[GPU_CLASS_COUNT];
    unsigned measured_classes;
    bool incomplete;
};

static const struct gpu_client *find_client(const struct gpu_client *clients, size_t count,
                                            uint64_t id)
{
    for (size_t index = 0; index < count; index++)
        if (clients[index].info.id == id)
            return &clients[index];
    return NULL;
}

static bool read_info(const struct gpu_device *device, const struct gpu_holder *holder,
                      struct client_info *info)
{
    char path[48], text[FDINFO_SIZE];
    snprintf(path, sizeof(path), "%d/fdinfo/%d", holder->pid, holder->fd);
    return file_read_value(device->proc, path, text, sizeof(text)) && fdinfo_parse(text, info) &&
           (!info->address[0] || text_equal(info->address, device->totals.address));
}

/* A busy counter may step back for a while; the larger value stands until it has caught up. */
static bool measure_class(struct client_engine_use *use, const struct client_engine_use *before,
                          uint64_t elapsed_ns, double *percent)
{
    if (!before || !before->present)
        return false;
    use->busy = MAX(use->busy, before->busy);
    if (use->in_cycles ? use->total_cycles <= before->total_cycles : !elapsed_ns)
        return false;
    uint64_t whole = use->in_cycles ? use->total_cycles - before->total_cycles : elapsed_ns;
    *percent = 100 * (double)(use->busy - before->busy) / (double)whole / (double)use->capacity;
    return true;
}

static void measure_client(struct gpu_device *device, struct gpu_client *client,
                           uint64_t elapsed_ns, struct usage *usage)
{
    const struct gpu_client *before =
        find_client(device->clients.items, device->clients.count, client->info.id);
    bool shows_engines = false;
    for (unsigned index = 0; index < GPU_CLASS_COUNT; index++) {
        struct client_engine_use *use = &client->info.classes[index];
        double percent = 0;
        if (!use->present)
            continue;
        shows_engines = true;
        device->known_classes |= 1U << index;
        if (measure_class(use, before ? &before->info.classes[index] : NULL, elapsed_ns, &percent))
            usage->measured_classes |= 1U << index;
        else
            usage->incomplete |= use->busy > 0;
        usage->percent[index] += percent;
        client->was_busy |= percent > 0;
    }
    usage->incomplete |= !shows_engines;
}

static void set_memory(struct gpu_part *process, const struct gpu_client *clients, size_t count)
{
    struct client_info sum = {0};
    for (size_t index = 0; index < count; index++) {
        const struct client_info *info = &clients[index].info;
        sum.has_memory |= info->has_memory;
        sum.has_vram |= info->has_vram;
        sum.resident_bytes += info->resident_bytes;
        sum.vram_bytes += info->vram_bytes;
    }
    if (sum.has_memory)
        gpu_part_set(process, GPU_MEMORY_BYTES, GPU_SOURCE_FDINFO, (double)sum.resident_bytes);
    if (sum.has_vram)
        gpu_part_set(process, GPU_VRAM_BYTES, GPU_SOURCE_FDINFO, (double)sum.vram_bytes);
}

static struct pmuscope_error *find_process(struct gpu_device *device,
                                           const struct gpu_holder *holder, size_t *part)
{
    return gpu_device_reading_part(&device->totals, GPU_PART_PROCESS, holder->command, holder->pid,
                                   part);
}

static struct pmuscope_error *account_process(struct gpu_device *device, struct gpu_client *clients,
                                              size_t count, struct gpu_span span, struct usage *all)
{
    struct usage usage = {0};
    size_t part;
    TRY(find_process(device, &clients->holder, &part));
    set_memory(&device->totals.parts.items[part], clients, count);
    for (size_t index = 0; index < count; index++)
        measure_client(device, &clients[index], span.end_ns - span.start_ns, &usage);
    all->incomplete |= usage.incomplete;
    span.at_least = usage.incomplete;
    for (unsigned index = 0; index < GPU_CLASS_COUNT; index++) {
        span.metric = GPU_CLASS_PERCENT + index;
        span.value = usage.percent[index];
        all->percent[index] += span.value;
        if (usage.measured_classes & 1U << index)
            gpu_device_account(device, part, span);
    }
    return NULL;
}

static bool has_class(const struct gpu_device *device, unsigned index)
{
    return !device->known_classes || device->known_classes & 1U << index;
}

static void account_classes(struct gpu_device *device, struct gpu_span span,
                            const struct usage *usage)
{
    span.metric = GPU_LOAD_PERCENT;
    span.at_least = usage->incomplete;
    for (unsigned index = 0; index < GPU_CLASS_COUNT && !device->engine_counters.count; index++) {
        span.value = usage->percent[index];
        if (has_class(device, index))
            gpu_device_account(device, GPU_FIRST_CLASS_PART + index, span);
    }
}

/* Also judges whether anything was missed: whatever a client did before it left is lost. */
static void account_engines(struct gpu_device *device, const struct gpu_client *clients,
                            size_t count, struct gpu_span span, struct usage *all)
{
    all->incomplete |= device->holders_incomplete;
    VECTOR_FOR_EACH(before, &device->clients)
        all->incomplete |= before->was_busy && !find_client(clients, count, before->info.id);
    for (size_t index = 0; index < count; index++)
        if (clients[index].was_busy && !gpu_gts_show_work(device))
            device->last_work_ns = span.end_ns;
    if (all->incomplete && gpu_gts_show_work(device) && device->last_work_ns < span.start_ns) {
        all->incomplete = false;
        span.source = GPU_SOURCE_SYSFS;
    }
    account_classes(device, span, all);
}

struct pmuscope_error *gpu_clients_read(struct gpu_device *device)
{
    AUTO_VECTOR(struct gpu_client) clients = {0};
    struct usage all = {0};
    size_t part;
    struct gpu_span span = {.source = GPU_SOURCE_FDINFO, .end_ns = now_ns(CLOCK_MONOTONIC)};
    span.start_ns = device->clients_read_ns ?: span.end_ns;
    VECTOR_FOR_EACH(holder, &device->holders) {
        struct gpu_client client = {.holder = *holder};
        if (!holder_is_current(device, holder))
            continue;
        if (!read_info(device, holder, &client.info)) {
            /* An older kernel says nothing of its clients, but the process is there all the same.
             */
            all.incomplete = true;
            TRY(find_process(device, holder, &part));
        } else if (!find_client(clients.items, clients.count, client.info.id)) {
            TRY(VECTOR_PUSH(&clients, client));
        }
    }
    for (size_t first = 0, end = 0; first < clients.count; first = end) {
        while (end < clients.count &&
               clients.items[end].holder.pid == clients.items[first].holder.pid)
            end++;
        TRY(account_process(device, &clients.items[first], end - first, span, &all));
    }
    account_engines(device, clients.items, clients.count, span, &all);

    device->clients_read_ns = span.end_ns;
    device->clients.count = 0;
    VECTOR_FOR_EACH(client, &clients)
        TRY(VECTOR_PUSH(&device->clients, *client));
    return NULL;
}

void gpu_clients_note_suspended(struct gpu_device *device, uint64_t idle_since_ns, uint64_t time_ns)
{
    struct gpu_span span = {.source = GPU_SOURCE_POWER_STATE,
                            .start_ns = MAX(device->clients_read_ns ?: time_ns, idle_since_ns),
                            .end_ns = time_ns};
    account_classes(device, span, &(struct usage){0});
    for (size_t part = 0; part < device->totals.parts.count; part++) {
        if (device->totals.parts.items[part].kind != GPU_PART_PROCESS)
            continue;
        for (unsigned index = 0; index < GPU_CLASS_COUNT; index++) {
            span.metric = GPU_CLASS_PERCENT + index;
            if (has_class(device, index))
                gpu_device_account(device, part, span);
        }
    }
    device->clients_read_ns = time_ns;
}

/* Holders that were found to share another's client are left out, as they are when it is awake. */
static bool owns_a_client(const struct gpu_device *device, const struct gpu_holder *holder)
{
    VECTOR_FOR_EACH(client, &device->clients)
        if (client->holder.pid == holder->pid)
            return true;
    return !device->clients.count;
}

struct pmuscope_error *gpu_clients_begin_interval(struct gpu_device *device)
{
    while (VECTOR_LAST(&device->totals.parts)->kind == GPU_PART_PROCESS)
        device->totals.parts.count--;
    VECTOR_FOR_EACH(holder, &device->holders) {
        size_t part;
        if (owns_a_client(device, holder) && holder_is_current(device, holder))
            TRY(find_process(device, holder, &part));
    }
    return NULL;
}
