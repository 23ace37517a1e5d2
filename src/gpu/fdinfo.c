#include "gpu/fdinfo.h"

#include <ctype.h>

#include "base/text.h"

static const char *after(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

static struct client_engine_use *class_after(struct client_info *client, const char *key,
                                             const char *prefix)
{
    const char *name = after(key, prefix);
    for (size_t index = 0; name && index < GPU_CLASS_COUNT; index++)
        if (text_equal(name, gpu_class_abbreviations[index]) ||
            text_equal(name, gpu_class_names[index]))
            return &client->classes[index];
    return NULL;
}

static bool parse_amount(const char *text, uint64_t *amount)
{
    char *unit;
    errno = 0;
    uint64_t number = strtoull(text, &unit, 10);
    if (errno || !isdigit((unsigned char)*text))
        return false;
    unit += strspn(unit, " \t");
    uint64_t factor = text_equal(unit, "KiB") ? KIB : text_equal(unit, "MiB") ? MIB : 1;
    return (factor > 1 || !*unit || text_equal(unit, "ns")) &&
           !__builtin_mul_overflow(number, factor, amount);
}

static void take_resident(struct client_info *client, const char *region, uint64_t bytes)
{
    client->has_memory = true;
    client->resident_bytes += bytes;
    if (text_starts_with(region, "vram") || text_starts_with(region, "local")) {
        client->has_vram = true;
        client->vram_bytes += bytes;
    }
}

static void take_amount(struct client_info *client, const char *key, uint64_t amount)
{
    struct client_engine_use *use;
    const char *region = after(key, "drm-resident-");
    if (region) {
        take_resident(client, region, amount);
    } else if ((use = class_after(client, key, "drm-engine-capacity-"))) {
        use->capacity = MAX(amount, 1);
    } else if ((use = class_after(client, key, "drm-total-cycles-"))) {
        use->total_cycles = amount;
    } else if ((use = class_after(client, key, "drm-cycles-"))) {
        use->present = use->in_cycles = true;
        use->busy = amount;
    } else if ((use = class_after(client, key, "drm-engine-")) && !use->in_cycles) {
        use->present = true;
        use->busy = amount;
    }
}

bool fdinfo_parse(char *text, struct client_info *client)
{
    bool has_id = false;
    *client = (struct client_info){0};
    for (size_t index = 0; index < GPU_CLASS_COUNT; index++)
        client->classes[index].capacity = 1;
    for (char *value; (value = text_next_piece(&text, "\n"));) {
        const char *key = strsep(&value, ":");
        uint64_t amount;
        if (!value)
            continue;
        value = text_trim(value);
        if (text_equal(key, "drm-pdev"))
            snprintf(client->address, sizeof(client->address), "%s", value);
        else if (text_equal(key, "drm-client-id"))
            has_id = parse_amount(value, &client->id);
        else if (parse_amount(value, &amount))
            take_amount(client, key, amount);
    }
    return has_id;
}
