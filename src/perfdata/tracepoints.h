/* Decodes tracepoint samples by the formats in the recording. Any thread may call these. */
#pragma once

#include "base/json.h"
#include "perfdata/recording.h"

struct tracepoints;

MUST_CHECK struct pmuscope_error *tracepoints_create(const struct recording *recording,
                                                     struct tracepoints **tracepoints);
void tracepoints_destroy(struct tracepoints *tracepoints);
DEFINE_CLEANUP(tracepoints)

/* Both give NULL, and no error, if the recording lacks the format or the sample does not fit it. */
MUST_CHECK struct pmuscope_error *tracepoints_text(struct tracepoints *tracepoints,
                                                   const struct recorded_event *event,
                                                   const struct sample *sample, char **text);
MUST_CHECK struct pmuscope_error *tracepoints_fields(struct tracepoints *tracepoints,
                                                     const struct recorded_event *event,
                                                     const struct sample *sample, json_t **fields);
