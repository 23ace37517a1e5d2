#include "support/unit.h"

#include "gpu/summary.h"
#include "perfdata/byte_buffer.h"

enum {
    LENGTH = 3000, /* more spans than one payload holds */
    SHIFT = 1000,
};

static struct byte_buffer records;

static struct pmuscope_error *keep_record(const void *context, const void *payload, size_t size)
{
    size_t start = buffer_begin_record(&records, RECORD_EVENT_TYPE, 0);
    buffer_add(&records, EXTENSION_MAGIC, strlen(EXTENSION_MAGIC));
    buffer_add(&records, (uint16_t[]){EXTENSION_GPU, GPU_PAYLOAD_VERSION}, 2 * sizeof(uint16_t));
    buffer_add_u32(&records, (uint32_t)size);
    buffer_add(&records, payload, size);
    buffer_end_record(&records, start);
    return buffer_check(&records);
}

static double mhz_at(uint64_t time)
{
    return (double)(300 + time * 37 % 1800);
}

static int record_a_wave(void **state)
{
    CLEANUP(gpu_timeline_free) struct gpu_timeline timeline = {0};
    struct gpu_device_reading device = {.address = "0000:03:00.0", .driver = "xe"};
    struct gpu_part gt = {.kind = GPU_PART_GT, .name = "gt0"};
    for (uint64_t time = 0; time < LENGTH; time++) {
        struct gpu_span span = {.metric = GPU_ACTUAL_MHZ,
                                .source = GPU_SOURCE_SYSFS,
                                .start_ns = time,
                                .end_ns = time + 1,
                                .value = mhz_at(time)};
        assert_ok(gpu_timeline_add(&timeline, &device, &gt, &span));
        span.metric = GPU_THROTTLED_PERCENT;
        span.value = time < 100 ? 100 : 0;
        span.reasons = time < 50 ? "pl1" : time < 100 ? "thermal pl1" : "";
        assert_ok(gpu_timeline_add(&timeline, &device, &gt, &span));
    }
    assert_ok(gpu_timeline_write(&timeline, SHIFT, keep_record, NULL));
    return 0;
}

static int forget_records(void **state)
{
    VECTOR_FREE(&records);
    return 0;
}

static void read_back(struct gpu_timeline *timeline)
{
    BUFFER_FOR_EACH_RECORD(record, &records)
    assert_ok(gpu_timeline_read(timeline, record));
}

static void any_ranges_give_the_mean_of_the_time_they_cover(void **state)
{
    CLEANUP(gpu_timeline_free) struct gpu_timeline timeline = {0};
    uint64_t seed = 5;
    read_back(&timeline);
    for (int round = 0; round < 50; round++) {
        struct gpu_time_range ranges[6] = {{SHIFT + 7, SHIFT + 9}};
        for (size_t index = 1; index < COUNT_OF(ranges); index++) {
            ranges[index].start_ns = next_random(&seed) % (LENGTH + 2 * SHIFT);
            ranges[index].end_ns = ranges[index].start_ns + next_random(&seed) % 900;
        }
        struct time_mean expected = {0};
        for (uint64_t time = SHIFT; time < SHIFT + LENGTH; time++) {
            bool chosen = false;
            for (size_t index = 0; index < COUNT_OF(ranges); index++)
                chosen |= ranges[index].start_ns <= time && time < ranges[index].end_ns;
            time_mean_add(&expected, mhz_at(time - SHIFT), chosen);
        }
        CLEANUP(gpu_reading_free) struct gpu_reading reading = {0};
        assert_ok(gpu_timeline_summarise(&timeline, ranges, COUNT_OF(ranges), &reading));
        const struct gpu_part *gt = &reading.devices.items[0].parts.items[1];
        assert_int_equal(reading.length_ns, expected.ns);
        assert_true(gpu_part_figure(gt, GPU_ACTUAL_MHZ).value == time_mean_value(&expected));
        assert_true(gpu_part_figure(gt, GPU_ACTUAL_MAX_MHZ).value == expected.most);
    }
}

static void reasons_are_those_of_the_chosen_time(void **state)
{
    static const struct {
        struct gpu_time_range range;
        const char *reasons;
        double percent;
    } cases[] = {{{0, SHIFT + 40}, "pl1", 100},
                 {{0, SHIFT + 200}, "pl1 thermal", 50},
                 {{SHIFT + 100, UINT64_MAX}, "", 0}};
    CLEANUP(gpu_timeline_free) struct gpu_timeline timeline = {0};
    read_back(&timeline);
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        CLEANUP(gpu_reading_free) struct gpu_reading reading = {0};
        assert_ok(gpu_timeline_summarise(&timeline, &cases[index].range, 1, &reading));
        const struct gpu_part *gt = &reading.devices.items[0].parts.items[1];
        assert_string_equal(gt->throttle_reasons, cases[index].reasons);
        assert_true(gpu_part_figure(gt, GPU_THROTTLED_PERCENT).value == cases[index].percent);
    }
}

static void a_time_outside_the_recording_has_no_figures(void **state)
{
    CLEANUP(gpu_timeline_free) struct gpu_timeline timeline = {0};
    CLEANUP(gpu_reading_free) struct gpu_reading reading = {0};
    read_back(&timeline);
    assert_ok(gpu_timeline_summarise(&timeline, &(struct gpu_time_range){0, SHIFT}, 1, &reading));
    assert_false(gpu_part_figure(&reading.devices.items[0].parts.items[1], GPU_ACTUAL_MHZ).known);
}

static void a_track_joins_the_series_of_one_figure(void **state)
{
    CLEANUP(gpu_timeline_free) struct gpu_timeline timeline = {0};
    CLEANUP(gpu_tracks_free) struct gpu_tracks tracks = {0};
    read_back(&timeline);
    assert_ok(gpu_timeline_tracks(&timeline, &tracks));
    assert_int_equal(tracks.count, 2);
    assert_int_equal(tracks.items[0].spans.count, LENGTH);
    assert_int_equal(tracks.items[1].metric, GPU_THROTTLED_PERCENT);
    assert_int_equal(tracks.items[1].spans.count, 3);
    assert_int_equal(tracks.items[1].spans.items[2].start_ns, SHIFT + 100);
}

static void damaged_payloads_are_counted_and_do_no_harm(void **state)
{
    uint64_t seed = 9, unreadable = 0;
    for (int round = 0; round < 300; round++) {
        CLEANUP(gpu_timeline_free) struct gpu_timeline timeline = {0};
        CLEANUP(gpu_reading_free) struct gpu_reading reading = {0};
        uint8_t *byte = records.items + sizeof(struct extension_header) + next_random(&seed) % 80;
        uint8_t original = *byte;
        *byte = (uint8_t)next_random(&seed);
        read_back(&timeline);
        *byte = original;
        assert_ok(gpu_timeline_summarise(&timeline, &(struct gpu_time_range){0, UINT64_MAX}, 1,
                                         &reading));
        unreadable += timeline.unreadable_records;
    }
    assert_in_range(unreadable, 30, 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_ranges_give_the_mean_of_the_time_they_cover),
        cmocka_unit_test(reasons_are_those_of_the_chosen_time),
        cmocka_unit_test(a_time_outside_the_recording_has_no_figures),
        cmocka_unit_test(a_track_joins_the_series_of_one_figure),
        cmocka_unit_test(damaged_payloads_are_counted_and_do_no_harm),
    };
    return cmocka_run_group_tests(tests, record_a_wave, forget_records);
}
