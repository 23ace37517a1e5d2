/* IBS samples in a recording. */
#pragma once

#include "base/notes.h"
#include "ibs/describe.h"
#include "perfdata/recording.h"

/* What it takes to decode the samples of one event. */
struct ibs_event_format {
    bool is_ibs;
    bool has_registers; /* it was recorded with PERF_SAMPLE_RAW */
    enum pmuscope_ibs_kind kind;
    struct ibs_quirks quirks;
};

/* Compares strings, so ask once for each event. Precise core events of an AMD CPU count as op. */
struct ibs_event_format ibs_event_format(const struct recording *recording,
                                         const struct recorded_event *event, struct notes *notes);

static inline bool ibs_decode_sample(const struct ibs_event_format *format,
                                     const struct sample *sample, struct ibs_sample *decoded)
{
    return format->has_registers &&
           ibs_decode(format->kind, format->quirks, sample->raw, sample->raw_size, decoded);
}

/* Gives a sample's JSON its "ibs" member, if it has one. */
MUST_CHECK struct pmuscope_error *ibs_add_to_json(const struct ibs_event_format *format,
                                                  const struct sample *sample, json_t *object);

struct ibs_branch {
    uint64_t from;
    uint64_t to; /* 0 if unknown */
    bool taken, mispredicted, is_return;
};

/* False unless the sample is of a branch whose address is known. */
bool ibs_branch_of(const struct ibs_event_format *format, const struct sample *sample,
                   struct ibs_branch *branch);
