#include "support/unit.h"

#include <math.h>

#include "perfdata/recorded_clock.h"

typedef unsigned __int128 u128;

static struct page_time random_conversion(uint64_t *seed)
{
    static const double rates[] = {32768, 19.2e6, 24e6, 62.5e6, 999999937, 1e9, 2893.437e6, 5.7e9};
    double rate = rates[next_random(seed) % COUNT_OF(rates)];
    uint16_t shift = (uint16_t)(32 - next_random(seed) % 12);
    while (ldexp(1e9, shift) / rate > UINT32_MAX)
        shift--;
    return (struct page_time){.mult = (uint32_t)(ldexp(1e9, shift) / rate),
                              .shift = shift,
                              .zero = next_random(seed),
                              .has_zero = true};
}

/* Up to a century's worth. */
static uint64_t random_ticks(const struct page_time *conversion, uint64_t *seed)
{
    u128 limit = ((u128)1 << 61 << conversion->shift) / conversion->mult;
    return (uint64_t)(next_random(seed) % MIN(limit, UINT64_MAX / 2)) >> next_random(seed) % 50;
}

/* Without dividing or shifting down, so that it shares no step with the code under test. */
static void assert_is_time_of(const struct page_time *conversion, uint64_t time, uint64_t ticks)
{
    u128 product = (u128)ticks * conversion->mult, whole = time - conversion->zero;
    assert_true(whole << conversion->shift <= product && product < (whole + 1)
                                                                       << conversion->shift);
}

static void times_are_exact_at_any_rate_and_shift(void **state)
{
    uint64_t seed = 1;
    size_t with_shift_32 = 0;
    for (int i = 0; i < 200000; i++) {
        struct page_time conversion = random_conversion(&seed);
        uint64_t ticks = random_ticks(&conversion, &seed);
        assert_is_time_of(&conversion, conversion_to_time(&conversion, ticks), ticks);
        with_shift_32 += conversion.shift == 32;
    }
    assert_true(with_shift_32 > 1000);
}

static void the_way_back_gives_the_first_reading_of_a_time(void **state)
{
    uint64_t seed = 2;
    for (int i = 0; i < 200000; i++) {
        struct page_time conversion = random_conversion(&seed);
        uint64_t ticks = random_ticks(&conversion, &seed);
        uint64_t time = conversion_to_time(&conversion, ticks);
        uint64_t back = conversion_to_counter(&conversion, time);
        assert_int_equal(conversion_to_time(&conversion, back), time);
        assert_true(back == 0 || conversion_to_time(&conversion, back - 1) != time);
        if (conversion_ticks_per_second(&conversion) <= 1e9)
            assert_int_equal(back, ticks);
    }
}

static void a_narrow_counter_is_widened_across_its_wrap(void **state)
{
    uint64_t seed = 3;
    size_t wrapped = 0;
    for (int i = 0; i < 200000; i++) {
        struct page_time conversion = random_conversion(&seed);
        conversion.is_short = true;
        conversion.mask = UINT64_MAX >> (24 + next_random(&seed) % 17);
        conversion.cycles = random_ticks(&conversion, &seed);
        uint64_t ticks = conversion.cycles + (next_random(&seed) & conversion.mask);
        assert_is_time_of(&conversion, conversion_to_time(&conversion, ticks & conversion.mask),
                          ticks);
        wrapped += (ticks & conversion.mask) < (conversion.cycles & conversion.mask);
    }
    assert_true(wrapped > 1000);
}

static void a_time_before_the_counter_started_does_not_wrap(void **state)
{
    struct page_time conversion = {.mult = 1 << 30, .shift = 31, .zero = 5000, .has_zero = true};
    assert_int_equal(conversion_to_counter(&conversion, 0), 0);
    assert_int_equal(conversion_to_counter(&conversion, 5001), 2);
}

/* A 2.4 GHz counter, against a clock that is slewed by up to `ppm` in a wave of five minutes. */
static uint64_t true_time(uint64_t counter, double ppm)
{
    double seconds = (double)counter / 2.4e9, turn = 2 * M_PI / 300;
    return (uint64_t)(1e9 * (7 + seconds + ppm * 1e-6 * sin(seconds * turn) / turn));
}

static void check_calibration(double ppm, int updates, uint64_t worst_allowed)
{
    const uint64_t ticks_per_update = 240000000, reading_error = 25;
    CLEANUP(calibration_free) struct calibration calibration = {0};
    uint64_t seed = 4, counter = 0;
    for (int i = 0; i < updates; i++) {
        counter += ticks_per_update;
        uint64_t noise = next_random(&seed) % (2 * reading_error + 1) - reading_error;
        assert_ok(calibration_add(
            &calibration,
            (struct paired_reading){counter, true_time(counter, ppm) + noise, reading_error}));
    }
    assert_true(calibration.points.count <= 4096);
    assert_in_range(calibration.error_ns, reading_error, worst_allowed);
    for (int i = 0; i < 20000; i++) {
        uint64_t at = next_random(&seed) % (counter + 2 * ticks_per_update);
        uint64_t time = calibration_to_time(&calibration, at);
        assert_true((uint64_t)llabs((int64_t)(time - true_time(at, ppm))) <=
                    calibration_error_at(&calibration, at));
        assert_in_range(calibration_to_counter(&calibration, time), at - 5, at + 5);
    }
}

static void calibration_stays_within_its_stated_error(void **state)
{
    check_calibration(0, 2, 30);
    check_calibration(0, 20000, 1000);
}

static void calibration_follows_drift(void **state)
{
    check_calibration(100, 3000, 150);
}

static void a_clock_that_steps_back_starts_calibration_again(void **state)
{
    CLEANUP(calibration_free) struct calibration calibration = {0};
    const struct paired_reading pairs[] = {
        {1000, 9000, 1}, {2000, 9500, 1}, {3000, 100, 1}, {4000, 600, 1}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_ok(calibration_add(&calibration, pairs[i]));
    assert_int_equal(calibration.steps, 1);
    assert_int_equal(calibration_to_time(&calibration, 3500), 350);
}

static bool reads_back(const struct page_time *written, uint16_t size, bool use_clockid,
                       struct clock_summary *summary)
{
    AUTO_FREE struct byte_buffer buffer = {0};
    CLEANUP(recorded_clock_free) struct recorded_clock clock = {0};
    buffer_add_time_conversion(&buffer, written);
    struct record *record = (struct record *)buffer.items;
    assert_int_equal(record->size, 56);
    record->size = size;
    assert_ok(
        recorded_clock_add(&clock, &(struct perf_event_attr){.use_clockid = use_clockid}, record));
    return recorded_clock_summarize(&clock, summary);
}

static void both_forms_of_time_conv_are_read_and_unsound_ones_are_not(void **state)
{
    struct page_time written = {
        .mult = 25165824, .shift = 21, .zero = -5, .cycles = 77, .mask = 0xffff, .is_short = true};
    struct clock_summary read;
    assert_true(reads_back(&written, 56, false, &read));
    assert_true(read.conversion.is_short && read.conversion.cycles == 77 && !read.is_measured);
    assert_true(reads_back(&written, 32, false, &read));
    assert_true(!read.conversion.is_short && read.conversion.zero == written.zero);

    assert_false(reads_back(&written, 56, true, &read));
    assert_false(reads_back(&written, 24, false, &read));
    assert_false(reads_back(&(struct page_time){.mult = 0, .shift = 21}, 56, false, &read));
    assert_false(reads_back(&(struct page_time){.mult = 1, .shift = 200}, 56, false, &read));
}

static void a_page_in_the_middle_of_an_update_is_not_believed(void **state)
{
    struct perf_event_mmap_page page = {.lock = 1};
    struct page_time time;
    assert_false(page_read_time(&page, &time));
    page.lock++;
    assert_true(page_read_time(&page, &time));
    assert_false(conversion_is_usable(&time));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_exact_at_any_rate_and_shift),
        cmocka_unit_test(the_way_back_gives_the_first_reading_of_a_time),
        cmocka_unit_test(a_narrow_counter_is_widened_across_its_wrap),
        cmocka_unit_test(a_time_before_the_counter_started_does_not_wrap),
        cmocka_unit_test(calibration_stays_within_its_stated_error),
        cmocka_unit_test(calibration_follows_drift),
        cmocka_unit_test(a_clock_that_steps_back_starts_calibration_again),
        cmocka_unit_test(both_forms_of_time_conv_are_read_and_unsound_ones_are_not),
        cmocka_unit_test(a_page_in_the_middle_of_an_update_is_not_believed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
