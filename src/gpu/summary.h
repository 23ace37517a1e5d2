/* What a recording's GPU readings come to: means over chosen times, and tracks for a time axis. */
#pragma once

#include "gpu/timeline.h"

struct gpu_time_range {
    uint64_t start_ns, end_ns;
};

/*
 * The figures over the ranges, which may overlap and come in any order; time counts once. Free the
 * reading even after an error.
 */
MUST_CHECK struct pmuscope_error *gpu_timeline_summarise(const struct gpu_timeline *timeline,
                                                         const struct gpu_time_range *ranges,
                                                         size_t count, struct gpu_reading *reading);

/* One metric of one part over time. A gap between spans is unknown, and not 0. */
struct gpu_track {
    const char *address, *part; /* they live as long as the timeline */
    enum gpu_metric metric;
    bool at_least;                        /* of some of its spans */
    VECTOR(struct gpu_stored_span) spans; /* by their starts */
};

struct gpu_tracks {
    struct gpu_track *items;
    size_t count, capacity;
};

/* Starts from zeroed tracks. A lower bound of 0 says nothing, and is left out. */
MUST_CHECK struct pmuscope_error *gpu_timeline_tracks(const struct gpu_timeline *timeline,
                                                      struct gpu_tracks *tracks);
void gpu_tracks_free(struct gpu_tracks *tracks);
