#include "perfdata/writer_features.h"

void feature_set_free(struct feature_set *set)
{
    for (size_t i = 0; i < STORED_FEATURE_LIMIT; i++)
        VECTOR_FREE(&set->bodies[i]);
}

struct pmuscope_error *feature_set_check(const struct feature_set *set)
{
    for (size_t i = 0; i < STORED_FEATURE_LIMIT; i++)
        TRY(buffer_check(&set->bodies[i]));
    return NULL;
}

struct byte_buffer *feature_begin(struct feature_set *set, enum feature feature)
{
    set->present |= 1U << feature;
    set->bodies[feature].count = 0;
    return &set->bodies[feature];
}

void feature_add_string(struct byte_buffer *body, const char *text)
{
    buffer_add_u32(body, (uint32_t)ALIGN_UP(strlen(text) + 1, 8));
    size_t start = body->count;
    buffer_add_text(body, text);
    buffer_pad_from(body, start);
}

void buffer_add_attr(struct byte_buffer *buffer, const struct perf_event_attr *attr)
{
    union {
        struct perf_event_attr attr;
        uint8_t bytes[STORED_ATTR_SIZE];
    } stored = {.bytes = {0}};
    stored.attr = *attr;
    stored.attr.size = STORED_ATTR_SIZE;
    buffer_add(buffer, stored.bytes, sizeof(stored.bytes));
}

static uint32_t group_size(const struct stored_event *events, size_t count, size_t leader)
{
    size_t end = leader;
    while (end < count && events[end].leader == leader)
        end++;
    return (uint32_t)(end - leader);
}

static void describe_groups(struct feature_set *set, const struct stored_event *events,
                            size_t count)
{
    uint32_t groups = 0;
    for (size_t i = 0; i < count; i++)
        groups += group_size(events, count, i) > 1;
    if (!groups)
        return;
    struct byte_buffer *body = feature_begin(set, FEATURE_GROUP_DESCRIPTIONS);
    buffer_add_u32(body, groups);
    for (size_t i = 0; i < count; i++) {
        uint32_t members = group_size(events, count, i);
        if (members < 2)
            continue;
        feature_add_string(body, "{anon_group}");
        buffer_add_u32(body, (uint32_t)i);
        buffer_add_u32(body, members);
    }
}

void features_describe_events(struct feature_set *set, const struct stored_event *events,
                              size_t count)
{
    struct byte_buffer *body = feature_begin(set, FEATURE_EVENT_DESCRIPTIONS);
    buffer_add_u32(body, (uint32_t)count);
    buffer_add_u32(body, STORED_ATTR_SIZE);
    for (const struct stored_event *event = events; event < events + count; event++) {
        /* Readers match a name to its attr by the first id, and the attr has the rest. */
        size_t id_count = MIN(event->id_count, 1);
        buffer_add_attr(body, &event->attr);
        buffer_add_u32(body, (uint32_t)id_count);
        feature_add_string(body, event->name);
        buffer_add(body, event->ids, id_count * sizeof(*event->ids));
        if (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
            feature_begin(set, FEATURE_BRANCH_STACK);
    }
    describe_groups(set, events, count);
}

void buffer_add_build_id(struct byte_buffer *buffer, const char *path, bool in_kernel,
                         const struct build_id *id)
{
    uint16_t mode = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    size_t start = buffer_begin_record(buffer, RECORD_BUILD_ID, mode | MISC_BUILD_ID_HAS_SIZE);
    buffer_add_u32(buffer, NO_TASK);
    buffer_add(buffer, id->bytes, sizeof(id->bytes));
    buffer_add_u32(buffer, id->size);
    buffer_add_text(buffer, path);
    buffer_end_record(buffer, start);
}
