/*
 * libtraceevent trusts what it is given, and crashes on some damaged formats and samples. This
 * keeps those from it.
 */
#pragma once

#include <event-parse.h>

#include "base/vector.h"
#include "perfdata/tracing_data.h"

/*
 * Teaches the handle each format, after trying it in a child process. One that is unsafe to print
 * by is printed as a list of fields; one whose fields are unreadable is left out.
 */
MUST_CHECK struct pmuscope_error *tracepoint_guard_learn(struct tep_handle *handle,
                                                         const struct tracepoint_format *formats,
                                                         size_t count);

/* False if the format would divide by 0 in this sample, or take a wild length or index from it. */
bool tracepoint_guard_passes(struct tep_event *format, struct cursor raw);
