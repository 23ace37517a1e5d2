/* Every field: its bits, what it needs to be valid, and how to work out those that are no bits. */
#include "ibs/layout.h"

#define GIB (1024 * MIB)

enum {
    PERIOD_SHIFT = 4,
    THRESHOLD_STEP = 128,
    SMALL_PAGE = 4096,
};

struct field {
    uint8_t index; /* of the register that it cannot do without */
    uint8_t lowest, width;
    uint32_t facts, capabilities;
    /* Turns the bits into the value; false if they stand for nothing. */
    bool (*interpret)(const struct ibs_sample *sample, uint64_t *value);
};

static bool capability_word(const struct ibs_sample *sample, uint64_t *value)
{
    *value = sample->capabilities;
    return true;
}

static bool in_sixteens(const struct ibs_sample *sample, uint64_t *value)
{
    *value <<= PERIOD_SHIFT;
    return true;
}

static bool op_period(const struct ibs_sample *sample, uint64_t *value)
{
    *value <<= PERIOD_SHIFT;
    if (sample_can(sample, CAN_COUNT_LONGER))
        *value |= bits_at(sample, OP_CTL, CTL_MAX_COUNT_HIGH, 7) << CTL_MAX_COUNT_HIGH;
    return true;
}

static bool threshold(const struct ibs_sample *sample, uint64_t *value)
{
    *value = (*value + 1) * THRESHOLD_STEP;
    return true;
}

static bool inverted(const struct ibs_sample *sample, uint64_t *value)
{
    *value = !*value;
    return true;
}

static bool access_width(const struct ibs_sample *sample, uint64_t *value)
{
    *value = IBS_BIT(*value) / 2;
    return *value;
}

/* From the L1 miss bit and, above it, the L2 miss bit. */
static bool tlb_outcome(const struct ibs_sample *sample, uint64_t *value)
{
    static const uint8_t outcomes[] = {PMUSCOPE_IBS_TLB_L1_HIT, PMUSCOPE_IBS_TLB_L2_HIT,
                                       PMUSCOPE_IBS_TLB_L1_HIT, PMUSCOPE_IBS_TLB_MISS};

    *value = outcomes[*value];
    return true;
}

static bool page_size(const struct ibs_sample *sample, uint64_t *value)
{
    static const uint64_t sizes[] = {SMALL_PAGE, 2 * MIB, GIB, 0};

    *value = sizes[*value];
    return *value;
}

static bool fetch_page_size(const struct ibs_sample *sample, uint64_t *value)
{
    static const uint64_t erratum_1347[] = {SMALL_PAGE, 16 * KIB, 2 * MIB, GIB};

    if (!sample->quirks.early_zen3)
        return page_size(sample, value);
    *value = erratum_1347[*value];
    return *value == SMALL_PAGE || !sample->quirks.model_unknown;
}

/* Before Zen 5 only a TLB that hit tells the size. */
static bool data_page_size(const struct ibs_sample *sample, uint64_t *value)
{
    if (sample_can(sample, CAN_GIVE_PAGE_SIZE) || !bit_at(sample, OP_DATA3, DATA3_L1_TLB_MISS))
        return page_size(sample, value);
    *value = (uint64_t)bit_at(sample, OP_DATA3, DATA3_L2_TLB_HIT_1G) << 1 |
             bit_at(sample, OP_DATA3, DATA3_L2_TLB_HIT_2M);
    return !bit_at(sample, OP_DATA3, DATA3_L2_TLB_MISS) && page_size(sample, value);
}

uint64_t ibs_source_code(const struct ibs_sample *sample)
{
    uint64_t high =
        sample_can(sample, CAN_DO_ZEN4) ? bits_at(sample, OP_DATA2, DATA2_SOURCE_HIGH, 2) : 0;

    return high << 3 | bits_at(sample, OP_DATA2, DATA2_SOURCE_LOW, 3);
}

static bool source_code(const struct ibs_sample *sample, uint64_t *value)
{
    *value = ibs_source_code(sample);
    return true;
}

bool ibs_source_of_code(const struct ibs_sample *sample, uint64_t *source)
{
    static const uint8_t before_zen4[32] = {
        [2] = PMUSCOPE_IBS_SOURCE_PEER_CACHE,
        [3] = PMUSCOPE_IBS_SOURCE_DRAM,
        [4] = PMUSCOPE_IBS_SOURCE_REMOTE_CACHE,
        [7] = PMUSCOPE_IBS_SOURCE_IO,
    };
    static const uint8_t from_zen4[32] = {
        [1] = PMUSCOPE_IBS_SOURCE_L3,   [2] = PMUSCOPE_IBS_SOURCE_PEER_CACHE,
        [3] = PMUSCOPE_IBS_SOURCE_DRAM, [5] = PMUSCOPE_IBS_SOURCE_REMOTE_CACHE,
        [6] = PMUSCOPE_IBS_SOURCE_PMEM, [7] = PMUSCOPE_IBS_SOURCE_IO,
        [8] = PMUSCOPE_IBS_SOURCE_CXL,  [12] = PMUSCOPE_IBS_SOURCE_PEER_AGENT,
    };

    /* No code means L1, so its 0 marks the gaps. */
    *source = (sample_can(sample, CAN_DO_ZEN4) ? from_zen4 : before_zen4)[ibs_source_code(sample)];
    return *source != PMUSCOPE_IBS_SOURCE_L1;
}

static bool data_source(const struct ibs_sample *sample, uint64_t *value)
{
    bool coded = (sample->facts & HAS_DATA2) && ibs_source_of_code(sample, value);

    if (bit_at(sample, OP_DATA3, DATA3_UNCACHEABLE)) {
        if (!coded || *value != PMUSCOPE_IBS_SOURCE_IO)
            *value = PMUSCOPE_IBS_SOURCE_UNCACHED;
    } else if (!bit_at(sample, OP_DATA3, DATA3_L1_MISS)) {
        *value = PMUSCOPE_IBS_SOURCE_L1;
    } else if ((sample->facts & HAS_L2_MISS) && !bit_at(sample, OP_DATA3, DATA3_L2_MISS)) {
        *value = PMUSCOPE_IBS_SOURCE_L2;
    } else if (!coded) {
        *value = PMUSCOPE_IBS_SOURCE_LFB;
        return bit_at(sample, OP_DATA3, DATA3_IN_FLIGHT);
    }
    return true;
}

#define FIELD(name, ...) [PMUSCOPE_IBS_##name] = {__VA_ARGS__}

static const struct field op_fields[IBS_FIELD_COUNT] = {
    FIELD(CAPABILITIES, OP_CTL, 0, 1, .interpret = capability_word),
    FIELD(PERIOD, OP_CTL, CTL_MAX_COUNT, 16, .interpret = op_period),
    FIELD(COUNT, OP_CTL, CTL_COUNT, 27, .capabilities = CAN_READ_OP_COUNT),
    FIELD(ENABLED, OP_CTL, CTL_ENABLED, .width = 1),
    FIELD(VALID, OP_CTL, CTL_VALID, .width = 1),
    FIELD(L3_MISS_ONLY, OP_CTL, CTL_L3_MISS_ONLY, 1, .capabilities = CAN_DO_ZEN4),
    FIELD(COUNTS_OPS, OP_CTL, CTL_COUNTS_OPS, 1, .capabilities = CAN_COUNT_OPS),
    FIELD(LATENCY_THRESHOLD, OP_CTL, CTL_THRESHOLD, 4, HAS_THRESHOLD, CAN_FILTER_LOADS, threshold),
    FIELD(IP, OP_RIP, 0, 64, .facts = HAS_IP),

    FIELD(TAG_TO_RETIRE, OP_DATA, DATA_TAG_TO_RETIRE, 16, .facts = IS_SAMPLE),
    FIELD(COMPLETION_TO_RETIRE, OP_DATA, DATA_COMPLETION_TO_RETIRE, 16, .facts = IS_SAMPLE),
    FIELD(IP_INVALID, OP_DATA, DATA_IP_INVALID, 1, IS_SAMPLE, .capabilities = CAN_FLAG_INVALID_IP),
    FIELD(MICROCODE, OP_DATA, DATA_MICROCODE, 1, .facts = IS_SAMPLE),
    FIELD(BRANCH, OP_DATA, DATA_BRANCH, 1, .facts = IS_SAMPLE),
    FIELD(TAKEN, OP_DATA, DATA_TAKEN, 1, .facts = IS_BRANCH),
    FIELD(MISPREDICTED, OP_DATA, DATA_MISPREDICTED, 1, .facts = IS_BRANCH),
    FIELD(RETURN, OP_DATA, DATA_RETURN, 1, .facts = IS_BRANCH),
    FIELD(FUSED, OP_DATA, DATA_FUSED, 1, IS_SAMPLE, .capabilities = CAN_FLAG_FUSED),
    FIELD(BRANCH_TARGET, OP_TARGET, 0, 64, .facts = HAS_TARGET),

    FIELD(SOURCE_CODE, OP_DATA2, 0, 1, HAS_DATA2, .interpret = source_code),
    FIELD(REMOTE_NODE, OP_DATA2, DATA2_REMOTE_NODE, 1, .facts = HAS_DATA2),
    FIELD(REMOTE_SOCKET, OP_DATA2, DATA2_REMOTE_SOCKET, 1, HAS_DATA2,
          .capabilities = CAN_FLAG_STREAMING),
    FIELD(MODIFIED, OP_DATA2, DATA2_OWNED, 1, HAS_HIT_STATE, .interpret = inverted),
    FIELD(STREAMING, OP_DATA2, DATA2_STREAMING, 1, IS_STORE, .capabilities = CAN_FLAG_STREAMING),

    FIELD(LOAD, OP_DATA3, DATA3_LOAD, 1, .facts = IS_SAMPLE),
    FIELD(STORE, OP_DATA3, DATA3_STORE, 1, .facts = IS_SAMPLE),
    FIELD(SOURCE, OP_DATA3, 0, 1, IS_ACCESS, .interpret = data_source),
    FIELD(WIDTH, OP_DATA3, DATA3_WIDTH, 4, IS_ACCESS, .interpret = access_width),
    FIELD(L1_MISS, OP_DATA3, DATA3_L1_MISS, 1, .facts = IS_ACCESS),
    FIELD(L2_MISS, OP_DATA3, DATA3_L2_MISS, 1, .facts = HAS_L2_MISS),
    FIELD(MISS_LATENCY, OP_DATA3, DATA3_MISS_LATENCY, 16, .facts = IS_LOAD | MISSED_L1),
    FIELD(MISS_IN_FLIGHT, OP_DATA3, DATA3_IN_FLIGHT, 1, .facts = IS_ACCESS),
    FIELD(OPEN_REQUESTS, OP_DATA3, DATA3_OPEN_REQUESTS, 6, .facts = HAS_L2_MISS | MISSED_L1),
    FIELD(MISALIGNED, OP_DATA3, DATA3_MISALIGNED, 1, .facts = IS_ACCESS),
    FIELD(LOCKED, OP_DATA3, DATA3_LOCKED, 1, .facts = IS_ACCESS),
    FIELD(UNCACHEABLE, OP_DATA3, DATA3_UNCACHEABLE, 1, .facts = IS_ACCESS),
    FIELD(WRITE_COMBINING, OP_DATA3, DATA3_WRITE_COMBINING, 1, .facts = IS_ACCESS),
    FIELD(PREFETCH, OP_DATA3, DATA3_PREFETCH, 1, .facts = IS_ACCESS),
    FIELD(TLB, OP_DATA3, DATA3_L1_TLB_MISS, 2, HAS_TLB, .interpret = tlb_outcome),
    FIELD(L1_TLB_MISS, OP_DATA3, DATA3_L1_TLB_MISS, 1, .facts = HAS_TLB),
    FIELD(L2_TLB_MISS, OP_DATA3, DATA3_L2_TLB_MISS, 1, .facts = HAS_TLB),
    FIELD(TLB_REFILL_LATENCY, OP_DATA3, DATA3_TLB_LATENCY, 16, .facts = HAS_TLB_LATENCY),
    FIELD(PAGE_SIZE, OP_DATA3, DATA3_PAGE_SIZE, 2, HAS_TLB, .interpret = data_page_size),
    FIELD(DATA_ADDRESS, OP_LINEAR, 0, 64, .facts = HAS_LINEAR),
    FIELD(PHYSICAL_ADDRESS, OP_PHYSICAL, 0, 64, .facts = HAS_PHYSICAL),
};

static const struct field fetch_fields[IBS_FIELD_COUNT] = {
    FIELD(CAPABILITIES, FETCH_CTL, 0, 1, .interpret = capability_word),
    FIELD(PERIOD, FETCH_CTL, FETCH_MAX_COUNT, 16, .interpret = in_sixteens),
    FIELD(COUNT, FETCH_CTL, FETCH_COUNT, 16, .interpret = in_sixteens),
    FIELD(ENABLED, FETCH_CTL, FETCH_ENABLED, .width = 1),
    FIELD(VALID, FETCH_CTL, FETCH_VALID, .width = 1),
    FIELD(RANDOMIZED, FETCH_CTL, FETCH_RANDOMIZED, .width = 1),
    FIELD(L3_MISS_ONLY, FETCH_CTL, FETCH_L3_MISS_ONLY, 1, .capabilities = CAN_DO_ZEN4),
    FIELD(COMPLETED, FETCH_CTL, FETCH_COMPLETED, 1, .facts = IS_SAMPLE),
    FIELD(FETCH_LATENCY, FETCH_CTL, FETCH_LATENCY, 16, .facts = HAS_FETCH_STATUS),
    FIELD(ICACHE_MISS, FETCH_CTL, FETCH_ICACHE_MISS, 1, .facts = HAS_ICACHE_MISS),
    FIELD(L2_MISS, FETCH_CTL, FETCH_L2_MISS, 1, .facts = HAS_L2_MISS),
    FIELD(OP_CACHE_MISS, FETCH_CTL, FETCH_OP_CACHE_MISS, 1, HAS_FETCH_STATUS,
          .capabilities = CAN_DO_ZEN4),
    FIELD(L3_MISS, FETCH_CTL, FETCH_L3_MISS, 1, HAS_FETCH_STATUS, .capabilities = CAN_DO_ZEN4),
    FIELD(TLB, FETCH_CTL, FETCH_L1_TLB_MISS, 2, HAS_FETCH_STATUS, .interpret = tlb_outcome),
    FIELD(L1_TLB_MISS, FETCH_CTL, FETCH_L1_TLB_MISS, 1, .facts = HAS_FETCH_STATUS),
    FIELD(L2_TLB_MISS, FETCH_CTL, FETCH_L2_TLB_MISS, 1, .facts = HAS_FETCH_STATUS),
    FIELD(PAGE_SIZE, FETCH_CTL, FETCH_PAGE_SIZE, 2, HAS_FETCH_PAGE, .interpret = fetch_page_size),
    FIELD(IP, FETCH_LINEAR, 0, 64, .facts = HAS_IP),
    FIELD(PHYSICAL_ADDRESS, FETCH_PHYSICAL, 0, 64, .facts = HAS_PHYSICAL),
    FIELD(TLB_REFILL_LATENCY, FETCH_EXTENDED, 0, 16, .facts = HAS_FETCH_STATUS),
};

static const struct field *find_field(const struct ibs_sample *sample, enum pmuscope_ibs_field name)
{
    const struct field *fields = sample->kind == PMUSCOPE_IBS_OP ? op_fields : fetch_fields;

    if ((unsigned)name >= IBS_FIELD_COUNT || !fields[name].width)
        return NULL;
    return sample->registers_present >> fields[name].index & 1 ? &fields[name] : NULL;
}

static bool read_field(const struct ibs_sample *sample, const struct field *field, uint64_t *value)
{
    uint64_t bits = bits_at(sample, field->index, field->lowest, field->width);

    if (field->interpret && !field->interpret(sample, &bits))
        return false;
    *value = bits;
    return true;
}

bool ibs_get(const struct ibs_sample *sample, enum pmuscope_ibs_field field, uint64_t *value)
{
    const struct field *found = find_field(sample, field);

    return found && !(found->facts & ~sample->facts) && sample_can(sample, found->capabilities) &&
           read_field(sample, found, value);
}

bool ibs_get_unchecked(const struct ibs_sample *sample, enum pmuscope_ibs_field field,
                       uint64_t *value)
{
    const struct field *found = find_field(sample, field);

    return found && read_field(sample, found, value);
}
