/* A counter's value with its two times, and reading a group of counters by system call. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"

/* The read_format that group_read expects of a leader. */
#define GROUP_READ_FORMAT \
    (PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* What the kernel writes for that format. */
struct group_values {
    uint64_t count;
    uint64_t enabled_ns, running_ns;
    uint64_t values[];
};

static inline size_t group_values_size(size_t count)
{
    return sizeof(struct group_values) + count * sizeof(uint64_t);
}

/* Reads a group of `count` events. values->count is 0 for a pinned group that lost its counters. */
MUST_CHECK struct pmuscope_error *group_read(int leader_fd, size_t count,
                                             struct group_values *values);

struct reading {
    uint64_t value;
    uint64_t enabled_ns; /* how long it was to be counted */
    uint64_t running_ns; /* how much of that it had a counter */
};

static inline struct reading reading_since(struct reading now, struct reading before)
{
    return (struct reading){now.value - before.value, now.enabled_ns - before.enabled_ns,
                            now.running_ns - before.running_ns};
}

/* The share of the time that was counted, from 0 to 1. */
static inline double reading_share(struct reading reading)
{
    return reading.running_ns >= reading.enabled_ns
               ? 1
               : (double)reading.running_ns / (double)reading.enabled_ns;
}
