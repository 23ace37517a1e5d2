/* Decodes tracepoint samples by the formats in the recording. Any thread may call these. */
#pragma once

#include "base/json.h"
#include "perfdata/recording.h"

struct tracepoints;

MUST_CHECK struct pmuscope_error *tracepoints_create(const struct recording *recording,
                                                     struct tracepoints **tracepoints);
void tracepoints_destroy(struct tracepoints *tracepoints);
DEFINE_CLEANUP(tracepoints)

struct kernel_function {
    const char *name;
    uint64_t start;
};

/* For the addresses that a format prints as function names. */
struct kernel_namer {
    bool (*name)(const void *context, uint64_t address, struct kernel_function *function);
    const void *context;
};

/* Both give NULL, and no error, if the recording lacks the format or the sample does not fit it. */
MUST_CHECK struct pmuscope_error *tracepoints_text(struct tracepoints *tracepoints,
                                                   const struct recorded_event *event,
                                                   const struct sample *sample,
                                                   struct kernel_namer namer, char **text);
MUST_CHECK struct pmuscope_error *tracepoints_fields(struct tracepoints *tracepoints,
                                                     const struct recorded_event *event,
                                                     const struct sample *sample, json_t **fields);
