/* Counts as Prometheus series, in base units where the unit is known. */
#include <strings.h>

#include "stat/layout.h"

static const struct prometheus_family counts = {
    "pmuscope_events_total", "Events since counting began, scaled for multiplexing.", true};
static const struct prometheus_family seconds = {
    "pmuscope_event_seconds_total", "Time that an event has measured since counting began.", true};
static const struct prometheus_family joules = {
    "pmuscope_event_joules_total", "Energy that an event has measured since counting began.", true};
static const struct prometheus_family bytes = {
    "pmuscope_event_bytes_total", "Data that an event has measured since counting began.", true};
static const struct prometheus_family levels = {
    "pmuscope_event_level", "A level, such as a frequency, in the last interval.", false};
static const struct prometheus_family shares = {
    "pmuscope_event_counted_ratio", "The share of the last interval that was counted.", false};
static const struct prometheus_family elapsed = {"pmuscope_counting_seconds_total",
                                                 "Time since counting began.", true};

static const struct base_unit {
    const char *name;
    const struct prometheus_family *family;
    double factor;
} base_units[] = {
    {"ns", &seconds, 1e-9}, {"ms", &seconds, 1e-3}, {"msec", &seconds, 1e-3},
    {"Joules", &joules, 1}, {"Bytes", &bytes, 1},   {"MiB", &bytes, MIB},
};

static struct pmuscope_error *add_row(struct prometheus *page, enum stat_split split,
                                      const struct stat_row *interval, const struct stat_row *total)
{
    const struct stat_row *row = total->is_level ? interval : total;
    struct prometheus_label labels[] = {
        {"event", row->name},
        {"cgroup", row->cgroup},
        {split_name(split), row->part->label},
        {"unit", NULL},
    };
    if (total->state == STAT_COUNTED || interval->share < 1)
        TRY(prometheus_add(page, &shares, labels, COUNT_OF(labels), interval->share));
    if (row->state != STAT_COUNTED)
        return NULL;
    for (size_t i = 0; !row->is_level && i < COUNT_OF(base_units); i++)
        if (strcasecmp(row->unit, base_units[i].name) == 0)
            return prometheus_add(page, base_units[i].family, labels, COUNT_OF(labels),
                                  row->value * base_units[i].factor);
    labels[COUNT_OF(labels) - 1].value = row->unit;
    return prometheus_add(page, row->is_level ? &levels : &counts, labels, COUNT_OF(labels),
                          row->value);
}

struct pmuscope_error *layout_add_series(struct prometheus *page, enum stat_split split,
                                         const struct stat_table *interval,
                                         const struct stat_table *total)
{
    for (size_t i = 0; i < total->rows.count; i++)
        TRY(add_row(page, split, &interval->rows.items[i], &total->rows.items[i]));
    return prometheus_add(page, &elapsed, NULL, 0, seconds_of(total->elapsed_ns));
}
