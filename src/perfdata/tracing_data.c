#include "perfdata/tracing_data.h"

#include <stdio.h>

#define TRACING_MAGIC "\027\010\104tracing"

/* Returns the size of a long, or 0 if this is no little-endian tracing data. */
static unsigned read_preamble(struct cursor *data)
{
    const void *magic = cursor_take(data, strlen(TRACING_MAGIC));
    cursor_text(data);
    bool big_endian = cursor_u8(data);
    unsigned long_size = cursor_u8(data);
    cursor_u32(data);
    bool valid = magic && memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) == 0 && !big_endian;
    return valid ? long_size : 0;
}

unsigned tracing_data_long_size(struct cursor data)
{
    return read_preamble(&data);
}

static bool read_name_and_id(struct tracepoint_format *format)
{
    char head[256] = "", digits[21];
    memcpy(head, format->text.at, MIN(format->text.left, sizeof(head) - 1));
    if (sscanf(head, "name: %127s ID: %20[0-9]", format->name, digits) != 2)
        return false;
    format->id = strtoull(digits, NULL, 10);
    return true;
}

static struct pmuscope_error *visit_system(struct cursor *data, const char *system,
                                           tracepoint_visitor *visit, void *context)
{
    for (uint32_t count = cursor_u32(data); count && !data->overrun; count--) {
        struct tracepoint_format format = {.system = system};
        format.text = cursor_split(data, cursor_u64(data));
        if (visit && format.text.left && read_name_and_id(&format))
            TRY(visit(context, &format));
    }
    return NULL;
}

static struct pmuscope_error *read_formats(struct cursor *data, tracepoint_visitor *visit,
                                           void *context)
{
    enum {
        RING_BUFFER_HEADERS = 2
    };
    if (!read_preamble(data))
        return error_new(EBADMSG, "the tracepoint formats are unreadable");
    for (int i = 0; i < RING_BUFFER_HEADERS; i++) {
        cursor_text(data);
        cursor_take(data, cursor_u64(data));
    }
    TRY(visit_system(data, "ftrace", visit, context));
    for (uint32_t systems = cursor_u32(data); systems && !data->overrun; systems--)
        TRY(visit_system(data, cursor_text(data), visit, context));
    return data->overrun ? error_new(EBADMSG, "the tracepoint formats are cut short") : NULL;
}

struct pmuscope_error *tracing_data_for_each_format(struct cursor data, tracepoint_visitor *visit,
                                                    void *context)
{
    return read_formats(&data, visit, context);
}

struct cursor tracing_data_strings(struct cursor data)
{
    if (!succeeded(read_formats(&data, NULL, NULL)))
        return (struct cursor){0};
    uint32_t kallsyms_size = cursor_u32(&data);
    cursor_take(&data, kallsyms_size);
    return cursor_split(&data, cursor_u32(&data));
}
