#include "perfdata/recorded_clock.h"

/* Older writers end the record after `zero`. */
struct time_conv_body {
    uint64_t shift, mult, zero;
    uint64_t cycles, mask;
    uint8_t has_zero, is_short, padding[6];
};

void buffer_add_time_conversion(struct byte_buffer *buffer, const struct page_time *conversion)
{
    struct time_conv_body body = {.shift = conversion->shift,
                                  .mult = conversion->mult,
                                  .zero = conversion->zero,
                                  .cycles = conversion->is_short ? conversion->cycles : 0,
                                  .mask = conversion->is_short ? conversion->mask : 0,
                                  .has_zero = true,
                                  .is_short = conversion->is_short};
    size_t start = buffer_begin_record(buffer, RECORD_TIME_CONV, 0);
    buffer_add(buffer, &body, sizeof(body));
    buffer_end_record(buffer, start);
}

static struct page_time parse_time_conversion(const struct record *record)
{
    struct cursor cursor = record_body(record);
    struct time_conv_body body = {.has_zero = true};
    cursor_read(&cursor, &body,
                cursor.left >= sizeof(body) ? sizeof(body)
                                            : offsetof(struct time_conv_body, cycles));
    bool fits = body.shift <= UINT16_MAX && body.mult <= UINT32_MAX;
    return (struct page_time){.shift = (uint16_t)body.shift,
                              .mult = (uint32_t)body.mult,
                              .zero = body.zero,
                              .cycles = body.cycles,
                              .mask = body.mask,
                              .has_zero = body.has_zero && fits,
                              .is_short = body.is_short};
}

static struct pmuscope_error *add_pairs(struct calibration *known, struct cursor payload)
{
    struct paired_reading pairs[2];
    cursor_read(&payload, pairs, sizeof(pairs));
    for (size_t i = 0; i < COUNT_OF(pairs) && !payload.overrun; i++)
        TRY(calibration_add(known, pairs[i]));
    return NULL;
}

struct pmuscope_error *recorded_clock_add(struct recorded_clock *clock,
                                          const struct perf_event_attr *attr,
                                          const struct record *record)
{
    struct extension extension;
    if (record->type == RECORD_TIME_CONV && !(attr && attr->use_clockid))
        clock->stated = parse_time_conversion(record);
    else if (extension_parse(record, &extension) && extension.kind == EXTENSION_CLOCK &&
             extension.version == CLOCK_PAIRS_VERSION)
        return add_pairs(&clock->pairs, extension.payload);
    return NULL;
}

void recorded_clock_free(struct recorded_clock *clock)
{
    calibration_free(&clock->pairs);
}

bool recorded_clock_to_counter(const struct recorded_clock *clock, uint64_t time, uint64_t *counter)
{
    if (calibration_is_usable(&clock->pairs))
        *counter = calibration_to_counter(&clock->pairs, time);
    else if (conversion_is_usable(&clock->stated))
        *counter = conversion_to_counter(&clock->stated, time);
    else
        return false;
    return true;
}

bool recorded_clock_summarize(const struct recorded_clock *clock, struct clock_summary *summary)
{
    bool is_measured = calibration_is_usable(&clock->pairs);
    *summary = (struct clock_summary){.conversion = is_measured ? calibration_overall(&clock->pairs)
                                                                : clock->stated,
                                      .is_measured = is_measured,
                                      .error_ns = is_measured ? clock->pairs.error_ns : 0};
    return conversion_is_usable(&summary->conversion);
}
