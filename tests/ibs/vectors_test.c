/*
 * Register values from real processors, with the decoding that was published beside them: in
 * perf-amd-ibs(1), in the patches that added perf's IBS decoder, and by AMD's amd-perf-tools.
 */
#include <pmuscope/ibs.h>

#include "support/unit.h"

/* A field that was printed although it is not valid in its sample. */
#define VOID(name, value)                \
    {                                    \
        PMUSCOPE_IBS_##name, value, true \
    }
#define IS(name, value)                   \
    {                                     \
        PMUSCOPE_IBS_##name, value, false \
    }
#define END                                 \
    {                                       \
        PMUSCOPE_IBS_CAPABILITIES, 0, false \
    }

struct vector {
    enum pmuscope_ibs_kind kind;
    bool is_zen4;
    size_t register_count;
    uint64_t registers[7];
    struct {
        enum pmuscope_ibs_field field;
        uint64_t value;
        bool is_void;
    } published[24];
};

static const struct vector vectors[] = {
    {PMUSCOPE_IBS_OP,
     true,
     7,
     {0x000002c30006186a, 0xffffffff8204aea7, 0x0000010002550001, 0x13, 0x31960092,
      0xff110008a5398920, 0x00000008a5398920},
     {IS(PERIOD, 100000),
      IS(L3_MISS_ONLY, 0),
      IS(ENABLED, 1),
      IS(VALID, 1),
      IS(COUNTS_OPS, 0),
      IS(COUNT, 707),
      IS(IP, 0xffffffff8204aea7),
      IS(COMPLETION_TO_RETIRE, 1),
      IS(TAG_TO_RETIRE, 597),
      IS(MICROCODE, 1),
      VOID(REMOTE_NODE, 1),
      VOID(SOURCE_CODE, 3),
      IS(LOAD, 0),
      IS(STORE, 1),
      IS(PAGE_SIZE, 2 << 20),
      IS(TLB, PMUSCOPE_IBS_TLB_L1_HIT),
      IS(L1_MISS, 1),
      IS(L2_MISS, 1),
      IS(WIDTH, 32),
      IS(OPEN_REQUESTS, 12),
      IS(DATA_ADDRESS, 0xff110008a5398920),
      IS(PHYSICAL_ADDRESS, 0x8a5398920),
      END}},
    {PMUSCOPE_IBS_FETCH,
     true,
     1,
     {0x3c1f00c700080008},
     {IS(PERIOD, 128), IS(COUNT, 128), IS(FETCH_LATENCY, 199), IS(ENABLED, 1), IS(VALID, 1),
      IS(COMPLETED, 1), IS(ICACHE_MISS, 1), IS(PAGE_SIZE, 4096), IS(L2_MISS, 1),
      IS(L3_MISS_ONLY, 1), IS(OP_CACHE_MISS, 1), IS(L3_MISS, 1), IS(RANDOMIZED, 0), END}},
    {PMUSCOPE_IBS_FETCH,
     false,
     4,
     {0x02170007ffffffff, 0x000056016b2ead40, 0x000000115cedfd40, 0},
     {IS(PERIOD, 1048560), IS(COUNT, 1048560), IS(FETCH_LATENCY, 7), IS(ENABLED, 1), IS(VALID, 1),
      IS(COMPLETED, 1), IS(PAGE_SIZE, 4096), IS(RANDOMIZED, 1), IS(ICACHE_MISS, 0),
      IS(IP, 0x56016b2ead40), IS(PHYSICAL_ADDRESS, 0x115cedfd40), IS(TLB_REFILL_LATENCY, 0), END}},
    {PMUSCOPE_IBS_OP,
     false,
     7,
     {0x0000009e009e8968, 0x000056016b2ea73d, 0x00000000000b0002, 2, 0xc60002, 0x00007f133c319ce0,
      0x0000000270485ce0},
     {IS(PERIOD, 10000000), IS(ENABLED, 1), IS(VALID, 1), IS(COUNTS_OPS, 1), IS(COUNT, 158),
      IS(IP, 0x56016b2ea73d), IS(COMPLETION_TO_RETIRE, 2), IS(TAG_TO_RETIRE, 11), VOID(MODIFIED, 1),
      VOID(REMOTE_NODE, 0), VOID(SOURCE_CODE, 2), IS(STORE, 1), IS(WIDTH, 4), IS(L1_MISS, 0),
      IS(DATA_ADDRESS, 0x7f133c319ce0), IS(PHYSICAL_ADDRESS, 0x270485ce0), END}},
    {PMUSCOPE_IBS_FETCH,
     false,
     1,
     {0x0221008d039915ee},
     {IS(PERIOD, 89824), IS(COUNT, 14736), VOID(FETCH_LATENCY, 141), IS(ENABLED, 1), IS(VALID, 0),
      VOID(PAGE_SIZE, 2 << 20), IS(RANDOMIZED, 1), END}},
    {PMUSCOPE_IBS_OP,
     false,
     1,
     {0x0001904c00021dec},
     {IS(PERIOD, 122560), IS(ENABLED, 1), IS(VALID, 0), IS(COUNTS_OPS, 0), IS(COUNT, 102476), END}},
};

static void check_vector(const struct vector *vector)
{
    uint32_t payload[1 + 2 * COUNT_OF(vector->registers)] = {vector->is_zen4 ? 0xbff : 0x3ff};
    struct pmuscope_ibs *ibs;

    memcpy(payload + 1, vector->registers, sizeof(vector->registers));
    assert_ok(pmuscope_ibs_create(vector->is_zen4 ? 0x19 : 0x17, 0x11, &ibs));
    assert_ok(pmuscope_ibs_decode(ibs, vector->kind, payload, 4 + 8 * vector->register_count));
    for (size_t i = 0; vector->published[i].field != PMUSCOPE_IBS_CAPABILITIES; i++) {
        enum pmuscope_ibs_field field = vector->published[i].field;
        uint64_t value;

        if (pmuscope_ibs_get(ibs, field, &value) == vector->published[i].is_void)
            fail_msg("the validity of %s is wrong", pmuscope_ibs_field_name(field));
        if (vector->published[i].is_void)
            assert_true(pmuscope_ibs_get_unchecked(ibs, field, &value));
        assert_int_equal(value, vector->published[i].value);
    }
    pmuscope_ibs_destroy(ibs);
}

static void published_vectors_decode_to_their_fields(void **state)
{
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        check_vector(&vectors[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(published_vectors_decode_to_their_fields)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
