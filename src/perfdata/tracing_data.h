/* The copy of tracefs's format files that a recording of tracepoints carries. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

struct tracepoint_format {
    const char *system;
    char name[128];
    uint64_t id;
    struct cursor text;
};

typedef struct pmuscope_error *tracepoint_visitor(void *context,
                                                  const struct tracepoint_format *format);

MUST_CHECK struct pmuscope_error *
tracing_data_for_each_format(struct cursor data, tracepoint_visitor *visit, void *context);

/* The size of a long on the recorded machine. */
unsigned tracing_data_long_size(struct cursor data);

/* The kernel's printk_formats: an `ADDRESS : "TEXT"` line each. Empty if there are none. */
struct cursor tracing_data_strings(struct cursor data);
