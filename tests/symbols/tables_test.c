#include "support/unit.h"
#include "symbols/range_index.h"
#include "symbols/symbol_table.h"

#define TABLE(variable) CLEANUP(symbol_table_free) struct symbol_table variable = {0}

static void add(struct symbol_table *table, uint64_t start, uint64_t size, uint32_t traits,
                const char *name)
{
    assert_ok(symbol_table_add(table, start, size, SYMBOL_CODE | traits, cursor_over_text(name)));
}

static const char *found(struct symbol_table *table, uint64_t address)
{
    const struct symbol *symbol = symbol_table_find(table, address, SYMBOL_CODE);
    return symbol ? symbol_name(symbol) : "";
}

static void shuffled_symbols_are_found_at_both_ends(void **state)
{
    TABLE(table);
    uint64_t seed = 1, starts[3000];
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        starts[i] = (next_random(&seed) >> (i % 24)) & ~UINT64_C(255);
        add(&table, starts[i], 100, 0, "f");
    }
    assert_ok(symbol_table_finish(&table));
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        assert_int_equal(symbol_table_find(&table, starts[i], SYMBOL_CODE)->start, starts[i]);
        assert_int_equal(symbol_table_find(&table, starts[i] + 99, SYMBOL_CODE)->start, starts[i]);
        assert_null(symbol_table_find(&table, starts[i] + 100, SYMBOL_CODE));
        assert_null(symbol_table_find(&table, starts[i], SYMBOL_DATA));
    }
}

static void aliases_are_chosen_as_perf_chooses(void **state)
{
    TABLE(table);
    add(&table, 500, 10, SYMBOL_GLOBAL, "one");
    add(&table, 500, 10, SYMBOL_GLOBAL, "two");
    add(&table, 100, 10, SYMBOL_WEAK, "weak");
    add(&table, 100, 10, 0, "__local");
    add(&table, 200, 10, 0, "local_and_long");
    add(&table, 200, 10, SYMBOL_GLOBAL, "__global");
    add(&table, 300, 10, SYMBOL_GLOBAL, "__internal");
    add(&table, 300, 10, SYMBOL_GLOBAL, "api");
    add(&table, 400, 10, SYMBOL_GLOBAL, "short");
    add(&table, 400, 10, SYMBOL_GLOBAL, "longer");
    add(&table, 600, 1000, SYMBOL_GLOBAL | SYMBOL_UNSIZED, "earlier_label");
    add(&table, 600, 1000, SYMBOL_UNSIZED, "__last");
    add(&table, 700, 10, 0, "next");
    assert_ok(symbol_table_finish(&table));
    assert_string_equal(found(&table, 100), "__local");
    assert_string_equal(found(&table, 200), "__global");
    assert_string_equal(found(&table, 300), "api");
    assert_string_equal(found(&table, 400), "longer");
    assert_string_equal(found(&table, 500), "one");
    assert_string_equal(found(&table, 699), "__last");
    assert_string_equal(found(&table, 710), "");
}

static void a_function_goes_on_after_one_inside_it(void **state)
{
    TABLE(table);
    add(&table, 100, 100, 0, "outer");
    add(&table, 120, 10, 0, "inner");
    assert_ok(symbol_table_finish(&table));
    assert_string_equal(found(&table, 125), "inner");
    assert_string_equal(found(&table, 130), "outer");
}

static void names_are_demangled_without_parameters(void **state)
{
    static const char *const names[][2] = {
        {"_ZN5shape4areaEii", "shape::area"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back"},
        {"_ZdlPv@plt", "operator delete@plt"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_ZN3ptr24drop_in_place$LT$u32$GT$17h0123456789abcdefE", "ptr::drop_in_place<u32>"},
        {"_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example"},
        {"_Zbroken", "_Zbroken"},
        {"main", "main"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        CLEANUP(symbol_free) struct symbol symbol = {.linkage_name = names[i][0]};
        assert_string_equal(symbol_name(&symbol), names[i][1]);
        assert_string_equal(symbol_linkage_name(&symbol), names[i][0]);
    }
}

static void add_value(void *sum, const struct range *range)
{
    *(uint64_t *)sum += range->value;
}

static void overlapping_ranges_agree_with_a_linear_search(void **state)
{
    uint64_t seed = 2;
    for (size_t count = 0; count < 70; count++) {
        CLEANUP(range_index_free) struct range_index index = {0};
        for (size_t i = 0; i < count; i++) {
            uint64_t start = next_random(&seed) % 200, size = next_random(&seed) % (i % 5 ? 9 : 99);
            assert_ok(range_index_add(&index, start, start + size, next_random(&seed) | 1));
        }
        range_index_finish(&index);
        for (uint64_t address = 0; address < 300; address++) {
            uint64_t expected_sum = 0, greatest = 0, sum = 0;
            VECTOR_FOR_EACH(range, &index.ranges) {
                if (range->start <= address && address < range->end) {
                    expected_sum += range->value;
                    greatest = MAX(greatest, range->value);
                }
            }
            range_index_visit(&index, address, add_value, &sum);
            assert_int_equal(sum, expected_sum);
            const struct range *best = range_index_find(&index, address);
            assert_int_equal(best ? best->value : 0, greatest);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shuffled_symbols_are_found_at_both_ends),
        cmocka_unit_test(aliases_are_chosen_as_perf_chooses),
        cmocka_unit_test(a_function_goes_on_after_one_inside_it),
        cmocka_unit_test(names_are_demangled_without_parameters),
        cmocka_unit_test(overlapping_ranges_agree_with_a_linear_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
