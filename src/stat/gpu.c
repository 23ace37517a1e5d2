#include "stat/gpu.h"

/* The bits of a Xe config that say what is counted; the others say where. */
#define XE_EVENT_BITS UINT64_C(0xfff)

void row_set_frequency(struct stat_row *row, struct gpu_frequency frequency)
{
    row->unit = "MHz";
    row->is_level = true;
    row->remark = frequency.remark;
    if (!frequency.known)
        return;
    row->state = STAT_COUNTED;
    row->value = frequency.mhz;
    row->running_ns = frequency.covered_ns;
    row->has_range = frequency.has_range;
    row->lowest = frequency.min_mhz;
    row->highest = frequency.max_mhz;
}

static double total_ticks_of(const struct stat_table *table, const struct event *active)
{
    VECTOR_FOR_EACH(row, &table->rows) {
        const struct event *total = row->event;
        if (row->state == STAT_COUNTED && total->pmu == active->pmu &&
            !((total->attr.config ^ active->attr.config) & ~XE_EVENT_BITS) &&
            gpu_event_kind(total->pmu, total->attr.config) == GPU_EVENT_ENGINE_TOTAL)
            return row->value;
    }
    return 0;
}

/* The two sides come from different clocks, so the part can be a little more than the whole. */
static struct stat_metric percent(double part, double whole, const char *unit)
{
    return whole > 0 ? (struct stat_metric){unit, MIN(100 * part / whole, 100), 2, true}
                     : (struct stat_metric){0};
}

struct stat_metric gpu_metric(const struct stat_table *table, const struct stat_row *row)
{
    const struct event *event = row->event;
    enum gpu_event_kind kind = gpu_event_kind(event->pmu, event->attr.config);
    bool is_sum = row->name != event->name;
    if (is_sum || (kind != GPU_EVENT_IDLE_TIME && kind != GPU_EVENT_ENGINE_ACTIVE))
        return (struct stat_metric){0};
    bool is_xe = gpu_pmu_is_xe(event->pmu);
    double elapsed_ns = (double)row->running_ns;
    if (kind == GPU_EVENT_IDLE_TIME)
        return percent(row->value * (is_xe ? NS_PER_MS : 1), elapsed_ns, "idle");
    return percent(row->value, is_xe ? total_ticks_of(table, event) : elapsed_ns, "busy");
}
