/*
 * Spans of GPU figures as a recording keeps them, in EXTENSION_GPU records.
 *
 * A payload of version 1 is one series: the device's address, its driver, the part's name and the
 * throttle reasons, each ending in a NUL; u8 kind, metric, source and at_least; u32 tile; u32
 * count; and that many times u64 start, u64 end and a double, on the samples' clock.
 */
#pragma once

#include "base/intern.h"
#include "gpu/reading.h"
#include "perfdata/extension.h"

enum {
    GPU_PAYLOAD_VERSION = 1,
    GPU_TIMELINE_MAX_SERIES = 4096,
};

struct gpu_stored_span {
    uint64_t start_ns, end_ns;
    double value;
};

struct gpu_stored_series {
    VECTOR(struct gpu_stored_span) spans; /* in order, and apart */
};

/* Zeroed, it is empty. */
struct gpu_timeline {
    struct intern_table heads; /* of the payloads, up to the count */
    VECTOR(struct gpu_stored_series) series;
    uint64_t first_ns, last_ns;
    uint64_t unreadable_records;
};

void gpu_timeline_free(struct gpu_timeline *timeline);

MUST_CHECK struct pmuscope_error *gpu_timeline_add(struct gpu_timeline *timeline,
                                                   const struct gpu_device_reading *device,
                                                   const struct gpu_part *part,
                                                   const struct gpu_span *span);

typedef struct pmuscope_error *gpu_payload_writer(const void *context, const void *payload,
                                                  size_t size);

/* Hands every span on, with `shift_ns` added to its times. */
MUST_CHECK struct pmuscope_error *gpu_timeline_write(const struct gpu_timeline *timeline,
                                                     uint64_t shift_ns, gpu_payload_writer *write,
                                                     const void *context);

/* Takes any record, and ignores those that are not the GPU's. */
MUST_CHECK struct pmuscope_error *gpu_timeline_read(struct gpu_timeline *timeline,
                                                    const struct record *record);

struct gpu_series_head {
    const char *address, *driver, *part, *reasons;
    uint8_t kind, metric, source, at_least;
    uint32_t tile;
};

/* Its texts live as long as the timeline. */
struct gpu_series_head gpu_timeline_head(const struct gpu_timeline *timeline, size_t series);
