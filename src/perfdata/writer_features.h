/* What a recording says about itself, encoded as perf.data's attrs and features. */
#pragma once

#include "perfdata/build_id.h"
#include "perfdata/byte_buffer.h"

enum {
    /* perf 6.1 refuses a longer attr than its own. */
    STORED_ATTR_SIZE = 128,
    STORED_FEATURE_LIMIT = 32,
};

struct stored_event {
    struct perf_event_attr attr;
    const char *name;
    const uint64_t *ids;
    size_t id_count;
    size_t leader; /* an index; members follow their leader */
};

/* A zeroed set is empty. */
struct feature_set {
    uint32_t present;
    struct byte_buffer bodies[STORED_FEATURE_LIMIT];
};

void feature_set_free(struct feature_set *set);
MUST_CHECK struct pmuscope_error *feature_set_check(const struct feature_set *set);

static inline bool feature_set_has(const struct feature_set *set, unsigned feature)
{
    return set->present >> feature & 1;
}

/* Makes the feature present and empty, and returns its body. */
struct byte_buffer *feature_begin(struct feature_set *set, enum feature feature);

/* A string as features hold them: counted and padded. */
void feature_add_string(struct byte_buffer *body, const char *text);

void buffer_add_attr(struct byte_buffer *buffer, const struct perf_event_attr *attr);

/* Sets the features that follow from the events alone. */
void features_describe_events(struct feature_set *set, const struct stored_event *events,
                              size_t count);

/* A BUILD_ID record, which is also an entry of FEATURE_BUILD_ID. */
void buffer_add_build_id(struct byte_buffer *buffer, const char *path, bool in_kernel,
                         const struct build_id *id);
