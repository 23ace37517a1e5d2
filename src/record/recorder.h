/*
 * A recording from start to end. The source's thread collects records; the caller's thread puts
 * them in order, unwinds them with helpers, and writes them.
 */
#pragma once

#include "record/pipeline.h"

struct recorder;

/* Opens the events and the output. The workload, which may be NULL, must still be held. */
MUST_CHECK struct pmuscope_error *recorder_create(const struct record_options *options,
                                                  struct workload *workload, struct notes *notes,
                                                  struct recorder **recorder);
void recorder_destroy(struct recorder *recorder);
DEFINE_CLEANUP(recorder)

/* Starts sampling and releases the workload. */
MUST_CHECK struct pmuscope_error *recorder_start(struct recorder *recorder);

/* Records until `interrupt_fd` is readable, or until the recording has come to an end of its own.
 */
MUST_CHECK struct pmuscope_error *recorder_run(struct recorder *recorder, int interrupt_fd,
                                               bool *has_ended);

/* Finishes a file with all samples up to now, and goes on with another. */
MUST_CHECK struct pmuscope_error *recorder_switch_output(struct recorder *recorder);

MUST_CHECK struct pmuscope_error *recorder_finish(struct recorder *recorder);

/* It borrows from the recorder. */
struct record_summary {
    struct output_totals written;
    struct pipeline_totals seen;
};

struct record_summary recorder_summary(const struct recorder *recorder);
