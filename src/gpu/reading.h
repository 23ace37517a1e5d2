/*
 * What is known of the GPUs over some time: devices, their parts, and a figure for each metric.
 * The live monitor and the summary of a recording both give one.
 */
#pragma once

#include "base/vector.h"
#include "gpu/mean.h"

enum {
    GPU_NAME_SIZE = 32,
    GPU_REASONS_SIZE = 256,
    GPU_CLASS_COUNT = 5,
};

/* Recordings store the numbers of these three enums, so they only grow at the end. */
enum gpu_part_kind {
    GPU_PART_DEVICE,
    GPU_PART_GT,
    GPU_PART_ENGINE,
    GPU_PART_PROCESS,
    GPU_PART_KIND_COUNT,
};

enum gpu_metric {
    GPU_ACTUAL_MHZ,
    GPU_ACTUAL_MIN_MHZ,
    GPU_ACTUAL_MAX_MHZ,
    GPU_AWAKE_MHZ,
    GPU_REQUESTED_MHZ,
    GPU_LIMIT_MHZ,
    GPU_IDLE_PERCENT,
    GPU_THROTTLED_PERCENT,
    GPU_COVERED_PERCENT,
    GPU_LOAD_PERCENT,
    GPU_CLASS_PERCENT, /* a process's load on the first class of engine; the others follow */
    GPU_MEMORY_BYTES = GPU_CLASS_PERCENT + GPU_CLASS_COUNT,
    GPU_VRAM_BYTES,
    GPU_POWER_WATTS,
    GPU_TEMPERATURE_CELSIUS,
    GPU_METRIC_COUNT,
};

/* A figure that several sources fed is credited to the last of them in this list. */
enum gpu_source {
    GPU_SOURCE_NONE,
    GPU_SOURCE_POWER_STATE,
    GPU_SOURCE_SYSFS,
    GPU_SOURCE_HWMON,
    GPU_SOURCE_FDINFO,
    GPU_SOURCE_PMU,
    GPU_SOURCE_COUNT,
};

enum gpu_state {
    GPU_ACTIVE,
    GPU_RESTING, /* idle, and left alone so that it can suspend */
    GPU_SUSPENDED,
    GPU_GONE,
};

struct gpu_metric_info {
    const char *name;
    const char *unit;
    unsigned kinds; /* a bit for each kind of part that has it */
    const char *meaning;
};

extern const struct gpu_metric_info gpu_metrics[GPU_METRIC_COUNT];
extern const char *const gpu_class_names[GPU_CLASS_COUNT];
extern const char *const gpu_class_abbreviations[GPU_CLASS_COUNT];
extern const char *const gpu_kind_names[GPU_PART_KIND_COUNT];
extern const char *const gpu_source_names[GPU_SOURCE_COUNT];
extern const char *const gpu_state_names[GPU_GONE + 1];

/* A value that held, or was the mean, from one time to another. */
struct gpu_span {
    enum gpu_metric metric;
    enum gpu_source source;
    uint64_t start_ns, end_ns;
    double value;
    bool at_least;       /* some of it could not be seen */
    const char *reasons; /* for throttling: names with spaces between them; may be NULL */
};

struct gpu_series {
    struct time_mean mean;
    uint64_t at_least_ns;
    enum gpu_source source;
    bool has_no_range;
};

struct gpu_part {
    enum gpu_part_kind kind;
    char name[GPU_NAME_SIZE]; /* "gt0", "render", or a command; empty for the device itself */
    int number;               /* a GT's tile, or a process's id */
    char throttle_reasons[GPU_REASONS_SIZE];
    struct gpu_series series[GPU_METRIC_COUNT];
};

struct gpu_device_reading {
    char address[GPU_NAME_SIZE];
    char driver[GPU_NAME_SIZE];
    char card[GPU_NAME_SIZE]; /* empty in a recording */
    enum gpu_state state;
    bool some_processes_hidden;
    VECTOR(struct gpu_part) parts; /* the device itself comes first */
};

struct gpu_reading {
    uint64_t elapsed_ns; /* since the monitor started */
    uint64_t length_ns;
    VECTOR(struct gpu_device_reading) devices;
};

struct gpu_figure {
    bool known;
    bool at_least;
    double value;
    enum gpu_source source;
};

static inline bool gpu_part_has(const struct gpu_part *part, enum gpu_metric metric)
{
    return gpu_metrics[metric].kinds & 1U << part->kind;
}

struct gpu_figure gpu_part_figure(const struct gpu_part *part, enum gpu_metric metric);

/* Counts what of the span lies between the two times. */
void gpu_part_add(struct gpu_part *part, const struct gpu_span *span, uint64_t from_ns,
                  uint64_t to_ns);

/* Replaces a metric by a value that is no mean, such as a limit or an amount of memory. */
void gpu_part_set(struct gpu_part *part, enum gpu_metric metric, enum gpu_source source,
                  double value);

/* Finds a part or adds it, which moves the others. Processes go by `number`, the rest by name. */
MUST_CHECK struct pmuscope_error *gpu_device_reading_part(struct gpu_device_reading *device,
                                                          enum gpu_part_kind kind, const char *name,
                                                          int number, size_t *index);

/* Works out how much of the time each GT was seen, and puts the busiest processes first. */
void gpu_reading_finish(struct gpu_reading *reading);

void gpu_reading_free(struct gpu_reading *reading);
