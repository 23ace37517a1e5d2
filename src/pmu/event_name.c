#include "pmu/event_name.h"

#include <linux/hw_breakpoint.h>

#include "base/text.h"
#include "pmu/generic.h"

struct search {
    const struct perf_event_attr *attr;
    char name[96];
};

static struct pmuscope_error *take_if_same(void *context, const struct generic_event *event)
{
    struct search *search = context;
    uint64_t config = search->attr->config;
    if (attr_is_generic_hardware(search->attr))
        config &= PERF_HW_EVENT_MASK;
    if (event->type == search->attr->type && event->config == config)
        snprintf(search->name, sizeof(search->name), "%s", event->name);
    return NULL;
}

static void name_by_numbers(const struct perf_event_attr *attr, char *name, size_t capacity)
{
    if (attr->type == PERF_TYPE_RAW)
        snprintf(name, capacity, "r%llx", attr->config);
    else if (attr->type == PERF_TYPE_BREAKPOINT)
        snprintf(name, capacity, "mem:%#llx:%s%s%s", attr->bp_addr,
                 attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
                 attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
                 attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
    else
        snprintf(name, capacity, "type%u/0x%llx/", attr->type, attr->config);
}

char *event_name_from_attr(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return text_format(UNNAMED_TRACEPOINT "%llu", attr->config);
    struct search search = {.attr = attr};
    name_by_numbers(attr, search.name, sizeof(search.name));
    succeeded(generic_event_for_each(take_if_same, &search));
    bool some_modes = attr->exclude_user || attr->exclude_kernel;
    char modifiers[8];
    snprintf(modifiers, sizeof(modifiers), "%s%s%s%.*s",
             some_modes && !attr->exclude_kernel ? "k" : "",
             some_modes && !attr->exclude_user ? "u" : "",
             some_modes && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp");
    bool needs_colon = *modifiers && !text_ends_with(search.name, "/");
    return text_format("%s%s%s", search.name, needs_colon ? ":" : "", modifiers);
}
