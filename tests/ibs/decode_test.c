/* <pmuscope/ibs.h>: validity rules, errata and odd payloads. Bit numbers are written out. */
#include <pmuscope/ibs.h>

#include "support/unit.h"

#define BIT(number) (UINT64_C(1) << (number))
#define ABSENT UINT64_MAX
#define FIELD(name) field(PMUSCOPE_IBS_##name)

#define OP_SAMPLE (BIT(17) | BIT(18))
#define FETCH_SAMPLE (BIT(48) | BIT(49))
#define FETCH_DONE (FETCH_SAMPLE | BIT(50) | BIT(52))
#define ADDRESSES (BIT(17) | BIT(18))
#define LOAD_BEYOND_L2 (BIT(0) | BIT(7) | BIT(20) | ADDRESSES)

struct processor {
    unsigned family, model;
    uint32_t capabilities;
};

static const struct processor zen2 = {0x17, 0x31, 0x3ff}, milan = {0x19, 0x01, 0x3ff},
                              vermeer = {0x19, 0x21, 0x3ff}, zen4 = {0x19, 0x11, 0xbff},
                              zen5 = {0x1a, 0x02, 0x81bff}, zen6 = {0x1a, 0x50, 0x9fbff},
                              unnamed = {0, 0, 0x3ff};

static struct pmuscope_ibs *ibs;

static void decode(struct processor processor, enum pmuscope_ibs_kind kind,
                   const uint64_t *registers, size_t count)
{
    size_t size = 4 + 8 * count;
    uint8_t *payload = malloc(size);

    memcpy(payload, &processor.capabilities, 4);
    memcpy(payload + 4, registers, 8 * count);
    pmuscope_ibs_destroy(ibs);
    assert_ok(pmuscope_ibs_create(processor.family, processor.model, &ibs));
    assert_ok(pmuscope_ibs_decode(ibs, kind, payload, size));
    free(payload);
}

static void decode_op(struct processor processor, uint64_t data, uint64_t data2, uint64_t data3)
{
    uint64_t registers[] = {OP_SAMPLE, 0x401000, data, data2, data3, 0x7000, 0x9000, 0x402000};
    decode(processor, PMUSCOPE_IBS_OP, registers, COUNT_OF(registers));
}

static void decode_fetch(struct processor processor, uint64_t ctl)
{
    decode(processor, PMUSCOPE_IBS_FETCH, (uint64_t[]){ctl, 0x401000, 0x9000, 33}, 4);
}

static uint64_t field(enum pmuscope_ibs_field name)
{
    uint64_t value = ABSENT;
    bool valid = pmuscope_ibs_get(ibs, name, &value);

    assert_int_equal(valid, value != ABSENT);
    return value;
}

static void only_branches_have_branch_fields(void **state)
{
    decode_op(zen4, BIT(34) | BIT(35) | BIT(36), 0, 0);
    assert_int_equal(FIELD(BRANCH), 0);
    assert_int_equal(FIELD(TAKEN) & FIELD(MISPREDICTED) & FIELD(RETURN) & FIELD(BRANCH_TARGET),
                     ABSENT);
    decode_op(zen4, BIT(37) | BIT(36), 0, 0);
    assert_int_equal(FIELD(TAKEN), 0);
    assert_int_equal(FIELD(MISPREDICTED), 1);
    assert_int_equal(FIELD(BRANCH_TARGET), 0x402000);
    decode_op(zen4, BIT(38), 0, 0);
    assert_int_equal(FIELD(IP), ABSENT);
}

static void an_op_that_is_no_access_is_no_hit(void **state)
{
    decode_op(zen4, 0, 3, ~UINT64_C(3));
    for (enum pmuscope_ibs_field name = PMUSCOPE_IBS_DATA_ADDRESS; pmuscope_ibs_field_name(name);
         name++)
        assert_int_equal(field(name), ABSENT);
    assert_int_equal(FIELD(TLB) & FIELD(PHYSICAL_ADDRESS) & FIELD(L2_MISS), ABSENT);
}

static void latency_and_source_are_for_loads_that_miss(void **state)
{
    decode_op(zen4, 0, 0x13, LOAD_BEYOND_L2 | UINT64_C(400) << 32 | 4 << 22);
    assert_int_equal(FIELD(MISS_LATENCY), 400);
    assert_int_equal(FIELD(SOURCE), PMUSCOPE_IBS_SOURCE_DRAM);
    assert_int_equal(FIELD(REMOTE_NODE), 1);
    assert_int_equal(FIELD(WIDTH), 8);
    assert_int_equal(FIELD(MODIFIED), ABSENT);
    decode_op(zen4, 0, 0x13, (LOAD_BEYOND_L2 ^ 3) | UINT64_C(400) << 32);
    assert_int_equal(FIELD(MISS_LATENCY) & FIELD(SOURCE) & FIELD(REMOTE_NODE) & FIELD(WIDTH),
                     ABSENT);
    decode_op(zen4, 0, 0x13, BIT(0) | UINT64_C(400) << 32);
    assert_int_equal(FIELD(SOURCE), PMUSCOPE_IBS_SOURCE_L1);
    assert_int_equal(FIELD(MISS_LATENCY) & FIELD(DATA_ADDRESS) & FIELD(TLB), ABSENT);
}

static void source_codes_depend_on_the_generation(void **state)
{
    static const char *const names[][13] = {
        {[2] = "peer-cache",
         "dram",
         "remote-cache",
         [7] = "io",
         [10] = "peer-cache",
         "dram",
         "remote-cache"},
        {[1] = "l3",
         "peer-cache",
         "dram",
         [5] = "remote-cache",
         "pmem",
         "io",
         "cxl",
         [12] = "peer-agent"},
    };

    for (size_t newer = 0; newer < 2; newer++) {
        for (uint64_t code = 0; code < COUNT_OF(names[0]); code++) {
            decode_op(newer ? zen4 : zen2, 0, (code >> 3) << 6 | (code & 7), LOAD_BEYOND_L2);
            if (names[newer][code])
                assert_string_equal(pmuscope_ibs_source_name(FIELD(SOURCE)), names[newer][code]);
            else
                assert_int_equal(FIELD(SOURCE), ABSENT);
        }
    }
    decode_op(zen4, 0, 3, BIT(0) | BIT(14));
    assert_int_equal(FIELD(SOURCE), PMUSCOPE_IBS_SOURCE_UNCACHED);
    decode_op(zen4, 0, 7, BIT(0) | BIT(14));
    assert_int_equal(FIELD(SOURCE), PMUSCOPE_IBS_SOURCE_IO);
}

static void erratum_1293_voids_what_lies_beyond_l1(void **state)
{
    for (unsigned bit = 16; bit <= 21; bit += 5) {
        uint64_t data3 = LOAD_BEYOND_L2 | BIT(bit) | 5 << 26;

        decode_op(vermeer, 0, 3, data3);
        assert_int_equal(FIELD(SOURCE), PMUSCOPE_IBS_SOURCE_DRAM);
        assert_int_equal(FIELD(OPEN_REQUESTS), 5);
        decode_op(milan, 0, 3, data3);
        assert_int_equal(FIELD(L2_MISS) & FIELD(OPEN_REQUESTS) & FIELD(REMOTE_NODE), ABSENT);
        decode_op(milan, 0, 3, data3 & ~BIT(20));
        assert_int_equal(FIELD(SOURCE), bit == 16 ? PMUSCOPE_IBS_SOURCE_LFB : ABSENT);
    }
}

static void erratum_1238_voids_the_icache_miss(void **state)
{
    decode_fetch(vermeer, FETCH_DONE | BIT(51));
    assert_int_equal(FIELD(ICACHE_MISS), 1);
    decode_fetch(milan, FETCH_DONE | BIT(51));
    assert_int_equal(FIELD(ICACHE_MISS), ABSENT);
    decode_fetch(unnamed, FETCH_DONE | BIT(51));
    assert_int_equal(FIELD(ICACHE_MISS), ABSENT);
}

static void erratum_1347_shifts_fetch_page_sizes(void **state)
{
    static const uint64_t sizes[][3] = {
        {4096, 4096, 4096},
        {2 << 20, 16 << 10, ABSENT},
        {1 << 30, 2 << 20, ABSENT},
        {ABSENT, 1 << 30, ABSENT},
    };

    for (uint64_t code = 0; code < 4; code++) {
        for (size_t i = 0; i < 3; i++) {
            decode_fetch((struct processor[]){vermeer, milan, unnamed}[i], FETCH_DONE | code << 53);
            assert_int_equal(FIELD(PAGE_SIZE), sizes[code][i]);
        }
    }
}

static void erratum_1197_voids_fetches_at_zero(void **state)
{
    const uint64_t registers[] = {FETCH_DONE, 0, 0x9000, 0};

    decode(vermeer, PMUSCOPE_IBS_FETCH, registers, 4);
    assert_int_equal(FIELD(COMPLETED), 1);
    decode(milan, PMUSCOPE_IBS_FETCH, registers, 4);
    assert_int_equal(FIELD(COMPLETED) & FIELD(IP) & FIELD(FETCH_LATENCY), ABSENT);
}

static void zen3_cannot_tell_a_modified_line(void **state)
{
    static const struct {
        unsigned model;
        uint64_t modified;
    } cases[] = {{0x0f, ABSENT}, {0x10, 1}, {0x1f, 1}, {0x20, ABSENT}, {0x5f, ABSENT}, {0x60, 1}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        decode_op((struct processor){0x19, cases[i].model, 0x3ff}, 0, 2, LOAD_BEYOND_L2);
        assert_int_equal(FIELD(MODIFIED), cases[i].modified);
    }
    decode_op(zen2, 0, 2 | BIT(5), LOAD_BEYOND_L2);
    assert_int_equal(FIELD(MODIFIED), 0);
}

static void zen4_needs_both_address_bits(void **state)
{
    const uint64_t refilled = BIT(0) | BIT(2) | UINT64_C(9) << 48;

    decode_op(vermeer, 0, 0, refilled | BIT(17));
    assert_int_equal(FIELD(TLB_REFILL_LATENCY), 9);
    decode_op(zen4, 0, 0, refilled | BIT(17));
    assert_int_equal(FIELD(TLB_REFILL_LATENCY), ABSENT);
    assert_int_equal(FIELD(TLB), PMUSCOPE_IBS_TLB_L2_HIT);
    decode_op(zen5, 0, 0, refilled | BIT(17));
    assert_int_equal(FIELD(TLB) & FIELD(PAGE_SIZE), ABSENT);
    decode_op(vermeer, 0, 0, refilled | BIT(18));
    assert_int_equal(FIELD(PHYSICAL_ADDRESS), 0x9000);
    decode_op(zen4, 0, 0, refilled | BIT(18));
    assert_int_equal(FIELD(PHYSICAL_ADDRESS), ABSENT);
    decode(zen4, PMUSCOPE_IBS_OP, (uint64_t[]){OP_SAMPLE, 1, 0, 0, BIT(0) | ADDRESSES, 8, 0}, 7);
    assert_int_equal(FIELD(PHYSICAL_ADDRESS), ABSENT);
}

static void data_page_sizes_have_two_encodings(void **state)
{
    const uint64_t load = BIT(0) | ADDRESSES;

    decode_op(zen4, 0, 0, load | BIT(5));
    assert_int_equal(FIELD(PAGE_SIZE), 1 << 30);
    decode_op(zen4, 0, 0, load | BIT(2) | BIT(6));
    assert_int_equal(FIELD(PAGE_SIZE), 2 << 20);
    decode_op(zen4, 0, 0, load | BIT(2) | BIT(3));
    assert_int_equal(FIELD(PAGE_SIZE), ABSENT);
    decode_op(zen5, 0, 0, load | BIT(2) | BIT(3) | BIT(4) | BIT(19));
    assert_int_equal(FIELD(PAGE_SIZE), 2 << 20);
}

static void zen6_fetches_need_a_physical_address(void **state)
{
    static const unsigned models[][3] = {
        {0x1a, 0x4f, 0}, {0x1a, 0x50, 1}, {0x1a, 0x5f, 1}, {0x1a, 0x60, 0}, {0x1a, 0x80, 1},
        {0x1a, 0xaf, 1}, {0x1a, 0xb0, 0}, {0x1a, 0xcf, 1}, {0x1a, 0xd0, 0}, {0x1b, 0x00, 1},
    };

    for (size_t i = 0; i < COUNT_OF(models); i++) {
        decode_fetch((struct processor){models[i][0], models[i][1], 0x81bff},
                     FETCH_SAMPLE | BIT(50) | UINT64_C(7) << 32);
        assert_int_equal(FIELD(FETCH_LATENCY), models[i][2] ? ABSENT : 7);
        assert_int_equal(FIELD(TLB_REFILL_LATENCY), models[i][2] ? ABSENT : 33);
        assert_int_equal(FIELD(ICACHE_MISS) & FIELD(L2_MISS) & FIELD(L3_MISS) & FIELD(TLB),
                         models[i][2] ? ABSENT : 0);
    }
    decode_fetch(zen4, FETCH_SAMPLE | BIT(58));
    assert_int_equal(FIELD(L2_MISS), ABSENT);
}

static void newer_fields_need_their_capability(void **state)
{
    const uint64_t registers[] = {OP_SAMPLE | BIT(63) | UINT64_C(2) << 59, 1, 0, 0x303,
                                  LOAD_BEYOND_L2 | BIT(1)};

    decode(zen4, PMUSCOPE_IBS_OP, registers, 5);
    assert_int_equal(FIELD(LATENCY_THRESHOLD) & FIELD(STREAMING) & FIELD(REMOTE_SOCKET), ABSENT);
    decode(zen6, PMUSCOPE_IBS_OP, registers, 5);
    assert_int_equal(FIELD(LATENCY_THRESHOLD), 384);
    assert_int_equal(FIELD(STREAMING), 1);
    assert_int_equal(FIELD(REMOTE_SOCKET), 1);
    decode_fetch(zen2, FETCH_DONE | BIT(60));
    assert_int_equal(FIELD(OP_CACHE_MISS) & FIELD(L3_MISS) & FIELD(L3_MISS_ONLY), ABSENT);
    decode_op((struct processor){0x15, 0, 0x41f}, BIT(37), 0, 0);
    assert_int_equal(FIELD(BRANCH_TARGET), ABSENT);
}

/* Cutting a payload may take fields away, and extending it does nothing; neither changes one. */
static void any_length_gives_the_same_values(void **state)
{
    uint64_t seed = 6, registers[12], whole[64];

    for (int round = 0; round < 500; round++) {
        struct processor processor = (struct processor[]){zen2, milan, zen4, zen6}[round % 4];
        enum pmuscope_ibs_kind kind = round & 4 ? PMUSCOPE_IBS_OP : PMUSCOPE_IBS_FETCH;

        for (size_t i = 0; i < COUNT_OF(registers); i++)
            registers[i] = next_random(&seed) | (i ? 0 : OP_SAMPLE | FETCH_SAMPLE);
        for (size_t count = COUNT_OF(registers); count; count--) {
            decode(processor, kind, registers, count);
            for (enum pmuscope_ibs_field name = 0; pmuscope_ibs_field_name(name); name++) {
                if (count == COUNT_OF(registers))
                    whole[name] = field(name);
                else if (count >= 8 || field(name) != ABSENT)
                    assert_int_equal(field(name), whole[name]);
            }
        }
    }
    assert_fails(pmuscope_ibs_decode(ibs, PMUSCOPE_IBS_OP, registers, 11), "11 bytes");
    assert_int_equal(FIELD(PERIOD), ABSENT);
    assert_fails(pmuscope_ibs_decode(ibs, 2, registers, 68), "not a kind");
    assert_int_equal(field(1000), ABSENT);
}

static int free_decoder(void **state)
{
    pmuscope_ibs_destroy(ibs);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_branches_have_branch_fields),
        cmocka_unit_test(an_op_that_is_no_access_is_no_hit),
        cmocka_unit_test(latency_and_source_are_for_loads_that_miss),
        cmocka_unit_test(source_codes_depend_on_the_generation),
        cmocka_unit_test(erratum_1293_voids_what_lies_beyond_l1),
        cmocka_unit_test(erratum_1238_voids_the_icache_miss),
        cmocka_unit_test(erratum_1347_shifts_fetch_page_sizes),
        cmocka_unit_test(erratum_1197_voids_fetches_at_zero),
        cmocka_unit_test(zen3_cannot_tell_a_modified_line),
        cmocka_unit_test(zen4_needs_both_address_bits),
        cmocka_unit_test(data_page_sizes_have_two_encodings),
        cmocka_unit_test(zen6_fetches_need_a_physical_address),
        cmocka_unit_test(newer_fields_need_their_capability),
        cmocka_unit_test(any_length_gives_the_same_values),
    };

    return cmocka_run_group_tests(tests, NULL, free_decoder);
}
