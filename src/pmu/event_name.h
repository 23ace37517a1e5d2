#pragma once

#include <linux/perf_event.h>

#include "base/macros.h"

/* Such a name goes on with the tracepoint's id. */
#define UNNAMED_TRACEPOINT "tracepoint:"

/* A new string that names an event by its attr alone, on any machine. NULL when out of memory. */
MUST_CHECK char *event_name_from_attr(const struct perf_event_attr *attr);
