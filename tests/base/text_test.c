#include "support/unit.h"

#include "base/suggest.h"
#include "base/text.h"

static void numbers_sizes_and_times_parse_exactly(void **state)
{
    uint64_t value;
    assert_ok(text_parse_u64("010", &value));
    assert_int_equal(value, 10);
    assert_ok(text_parse_u64("0XfF", &value));
    assert_int_equal(value, 255);
    assert_fails(text_parse_u64("-1", &value), "not a whole number");
    assert_fails(text_parse_u64("18446744073709551616", &value), "not a whole number");
    assert_ok(text_parse_size("8m", &value));
    assert_int_equal(value, 8 << 20);
    assert_fails(text_parse_size("99999999999999G", &value), "not a size");
    assert_ok(text_parse_duration("12345678.123456789", NS_PER_SECOND, &value));
    assert_int_equal(value, UINT64_C(12345678123456789));
    assert_ok(text_parse_duration(".5MS", 1, &value));
    assert_int_equal(value, 500000);
    assert_fails(text_parse_duration("1,5", 1, &value), "not a time");
}

static void control_characters_and_bad_bytes_are_spelled_out(void **state)
{
    const char *text = "a\033[2J\xc2\x9b\xff\xc3\xa9\n";
    AUTO_FREE char *printable = text_printable(text);
    assert_string_equal(printable, "a\\x1b[2J\\xc2\\x9b\\xff\xc3\xa9\\x0a");
    AUTO_FREE char *valid = text_valid_utf8("\n\xed\xa0\x80\xc3", 5);
    assert_string_equal(valid, "\n\\xed\\xa0\\x80\\xc3");
    assert_false(text_is_printable(text));
    assert_true(text_is_printable(printable));
}

static void only_close_names_are_suggested(void **state)
{
    struct suggestion close = {.typed = "reprot"}, far = {.typed = "zebra"};
    const char *names[] = {"record", "report", "export"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        suggestion_offer(&close, names[i]);
        suggestion_offer(&far, names[i]);
    }
    assert_string_equal(close.best, "report");
    assert_string_equal(far.best, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_sizes_and_times_parse_exactly),
        cmocka_unit_test(control_characters_and_bad_bytes_are_spelled_out),
        cmocka_unit_test(only_close_names_are_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
