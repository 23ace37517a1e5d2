#include "perfdata/tracepoints.h"

#include <pthread.h>

#include "base/text.h"
#include "perfdata/tracepoint_guard.h"

struct tracepoints {
    const struct recording *recording;
    pthread_mutex_t lock; /* libtraceevent keeps caches in the handle */
    struct tep_handle *handle;
    struct kernel_namer namer; /* of the sample that is being printed */
    /* libtraceevent trusts the 16-bit offsets and lengths in a sample, so it gets a roomy copy. */
    uint8_t copy[3 * (UINT16_MAX + 1)];
};

struct format_choice {
    struct hash_map wanted; /* by id; 1 once the format was found */
    VECTOR(struct tracepoint_format) formats;
};

static void format_choice_free(struct format_choice *choice)
{
    hash_map_free(&choice->wanted);
    VECTOR_FREE(&choice->formats);
}

static struct pmuscope_error *choose_format(void *context, const struct tracepoint_format *format)
{
    struct format_choice *choice = context;
    struct hash_entry *entry = hash_map_find(&choice->wanted, format->id);
    return entry && !entry->number++ ? VECTOR_PUSH(&choice->formats, *format) : NULL;
}

static struct pmuscope_error *learn_formats(struct tracepoints *tracepoints)
{
    const struct recording *recording = tracepoints->recording;
    CLEANUP(format_choice_free) struct format_choice choice = {0};
    VECTOR_FOR_EACH(event, &recording->events)
        if ((*event)->attr.type == PERF_TYPE_TRACEPOINT)
            TRY_ALLOC(hash_map_put(&choice.wanted, (*event)->attr.config));
    /* The reader has told of any damage in them. */
    succeeded(tracing_data_for_each_format(recording->tracing_data, choose_format, &choice));
    return tracepoint_guard_learn(tracepoints->handle, choice.formats.items, choice.formats.count);
}

static char *name_function(void *context, unsigned long long *address, char **module)
{
    const struct kernel_namer *namer = context;
    struct kernel_function function;
    if (!namer->name || !namer->name(namer->context, *address, &function))
        return NULL;
    *address = function.start;
    *module = NULL;
    return (char *)function.name;
}

/* The kernel's constant strings, which some events give by their address. */
static struct pmuscope_error *learn_strings(struct tracepoints *tracepoints)
{
    struct cursor strings = tracing_data_strings(tracepoints->recording->tracing_data);
    if (!strings.left)
        return NULL;
    AUTO_FREE char *text = strndup((const char *)strings.at, strings.left);
    TRY_ALLOC(text);
    char *rest = text;
    for (char *line; (line = text_next_piece(&rest, "\n"));) {
        char *end;
        uint64_t address = strtoull(line, &end, 16);
        if (text_starts_with(end, " : \"") && strlen(end) > strlen(" : \"\\n\""))
            tep_register_print_string(tracepoints->handle, end + strlen(" : "), address);
    }
    return NULL;
}

struct pmuscope_error *tracepoints_create(const struct recording *recording,
                                          struct tracepoints **created)
{
    CLEANUP(tracepoints_cleanup) struct tracepoints *tracepoints = calloc(1, sizeof(*tracepoints));
    TRY_ALLOC(tracepoints);
    tracepoints->recording = recording;
    pthread_mutex_init(&tracepoints->lock, NULL);
    tep_set_loglevel(TEP_LOG_NONE);
    TRY_ALLOC(tracepoints->handle = tep_alloc());
    tep_set_long_size(tracepoints->handle, (int)tracing_data_long_size(recording->tracing_data));
    if (tep_set_function_resolver(tracepoints->handle, name_function, &tracepoints->namer) < 0)
        return error_no_memory();
    TRY(learn_strings(tracepoints));
    TRY(learn_formats(tracepoints));
    *created = TAKE(tracepoints);
    return NULL;
}

void tracepoints_destroy(struct tracepoints *tracepoints)
{
    if (!tracepoints)
        return;
    tep_free(tracepoints->handle);
    free(tracepoints);
}

/* The bytes of a field, or an overrun cursor. */
static struct cursor field_bytes(const struct tep_format_field *field, const struct sample *sample)
{
    struct cursor raw = cursor_over(sample->raw, sample->raw_size), at = raw;
    cursor_take(&at, (unsigned)field->offset);
    struct cursor bytes = cursor_split(&at, field->size ? (unsigned)field->size : at.left);
    if (!(field->flags & TEP_FIELD_IS_DYNAMIC) || bytes.overrun)
        return bytes;
    uint16_t offset = cursor_u16(&bytes), size = cursor_u16(&bytes);
    struct cursor base = field->flags & TEP_FIELD_IS_RELATIVE ? at : raw;
    cursor_take(&base, offset);
    return cursor_split(&base, size);
}

static struct tep_event *find_format(struct tracepoints *tracepoints,
                                     const struct recorded_event *event,
                                     const struct sample *sample)
{
    if (event->attr.type != PERF_TYPE_TRACEPOINT || !sample->raw_size)
        return NULL;
    struct tep_event *format = tep_find_event(tracepoints->handle, (int)event->attr.config);
    for (const struct tep_format_field *field = format ? format->format.fields : NULL; field;
         field = field->next)
        if (field_bytes(field, sample).overrun)
            return NULL;
    return format;
}

static char *print_sample(struct tracepoints *tracepoints, struct tep_event *format,
                          const struct sample *sample)
{
    uint16_t id = (uint16_t)format->id;
    memcpy(tracepoints->copy, sample->raw, sample->raw_size);
    memcpy(tracepoints->copy, &id, sizeof(id));
    tracepoints->copy[sample->raw_size] = '\0';
    struct tep_record record = {.data = tracepoints->copy, .size = (int)sample->raw_size};
    struct trace_seq printed;
    trace_seq_init(&printed);
    tep_print_event(tracepoints->handle, &printed, &record, "%s", TEP_PRINT_INFO);
    char *text = printed.buffer ? strndup(printed.buffer, printed.len) : NULL;
    trace_seq_destroy(&printed);
    return text;
}

struct pmuscope_error *tracepoints_text(struct tracepoints *tracepoints,
                                        const struct recorded_event *event,
                                        const struct sample *sample, struct kernel_namer namer,
                                        char **text)
{
    pthread_mutex_lock(&tracepoints->lock);
    tracepoints->namer = namer;
    struct tep_event *format = find_format(tracepoints, event, sample);
    if (format && !tracepoint_guard_passes(format, cursor_over(sample->raw, sample->raw_size)))
        format = NULL;
    *text = format ? print_sample(tracepoints, format, sample) : NULL;
    pthread_mutex_unlock(&tracepoints->lock);
    return format && !*text ? error_no_memory() : NULL;
}

static json_t *number_value(const struct tep_format_field *field, struct cursor *bytes, size_t size)
{
    uint64_t value = 0;
    cursor_read(bytes, &value, size);
    unsigned unused_bits = (unsigned)(64 - 8 * size);
    if (field->flags & TEP_FIELD_IS_SIGNED)
        return json_integer((int64_t)(value << unused_bits) >> unused_bits);
    return (field->flags & TEP_FIELD_IS_POINTER) || value > INT64_MAX ? json_address(value)
                                                                      : json_u64(value);
}

static bool is_number_size(size_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static json_t *field_value(const struct tep_format_field *field, struct cursor bytes)
{
    bool is_array = field->flags & TEP_FIELD_IS_ARRAY;
    if (is_array && (field->flags & TEP_FIELD_IS_STRING) && strstr(field->type, "char")) {
        AUTO_FREE char *text = strndup((const char *)bytes.at, bytes.left);
        return json_text(text);
    }
    if (!is_array && is_number_size(bytes.left))
        return number_value(field, &bytes, bytes.left);
    size_t size = is_array && is_number_size(field->elementsize) ? field->elementsize : 1;
    AUTO_JSON json_t *array = json_array();
    while (bytes.left >= size)
        if (json_array_append_new(array, number_value(field, &bytes, size)) < 0)
            return NULL;
    return TAKE(array);
}

struct pmuscope_error *tracepoints_fields(struct tracepoints *tracepoints,
                                          const struct recorded_event *event,
                                          const struct sample *sample, json_t **fields)
{
    pthread_mutex_lock(&tracepoints->lock);
    const struct tep_event *format = find_format(tracepoints, event, sample);
    pthread_mutex_unlock(&tracepoints->lock);
    AUTO_JSON json_t *object = format ? json_object() : NULL;
    for (const struct tep_format_field *field = format ? format->format.fields : NULL; field;
         field = field->next)
        if (field->name && text_is_printable(field->name))
            TRY(json_put(object, field->name, field_value(field, field_bytes(field, sample))));
    *fields = TAKE(object);
    return NULL;
}
