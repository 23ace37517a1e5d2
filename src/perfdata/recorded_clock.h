/* How a recording's sample times relate to the processor's counter: TIME_CONV and clock pairs. */
#pragma once

#include "clock/calibration.h"
#include "perfdata/byte_buffer.h"
#include "perfdata/extension.h"

/* The payload of EXTENSION_CLOCK is two struct paired_reading: the previous and the latest. */
enum {
    CLOCK_PAIRS_VERSION = 1
};

void buffer_add_time_conversion(struct byte_buffer *buffer, const struct page_time *conversion);

/* A zeroed one knows nothing. */
struct recorded_clock {
    struct page_time stated; /* by the latest TIME_CONV */
    struct calibration pairs;
};

/*
 * Takes any record. `attr` is the first event's, or NULL: perf copies arm64's conversion even when
 * -k has put the samples on another clock, and that one is ignored.
 */
MUST_CHECK struct pmuscope_error *recorded_clock_add(struct recorded_clock *clock,
                                                     const struct perf_event_attr *attr,
                                                     const struct record *record);
void recorded_clock_free(struct recorded_clock *clock);

/* False if the recording has not told how. */
bool recorded_clock_to_counter(const struct recorded_clock *clock, uint64_t time,
                               uint64_t *counter);

struct clock_summary {
    struct page_time conversion;
    bool is_measured;  /* from paired readings; otherwise it is the kernel's own */
    uint64_t error_ns; /* of a measured one */
};

bool recorded_clock_summarize(const struct recorded_clock *clock, struct clock_summary *summary);
