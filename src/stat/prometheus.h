/* A page in Prometheus's text format, for node_exporter's textfile collector. Zeroed, it is empty.
 */
#pragma once

#include "base/intern.h"

struct prometheus_family {
    const char *name; /* a counter's ends in _total */
    const char *help;
    bool is_counter;
};

struct prometheus_label {
    const char *name;
    const char *value; /* any bytes; NULL or "" leaves the label out */
};

struct prometheus_series {
    uint32_t header;
    bool is_current;
    double value;
};

struct prometheus {
    struct intern_table headers; /* of the families */
    struct intern_table names;   /* of the series, with their labels */
    VECTOR(struct prometheus_series) series;
};

/* Sets a series, in any order. A counter keeps the highest value that it has had. */
MUST_CHECK struct pmuscope_error *prometheus_add(struct prometheus *page,
                                                 const struct prometheus_family *family,
                                                 const struct prometheus_label *labels,
                                                 size_t label_count, double value);

/* Replaces the file in one step with the series that were set since the last save. */
MUST_CHECK struct pmuscope_error *prometheus_save(struct prometheus *page, const char *path);

void prometheus_free(struct prometheus *page);
