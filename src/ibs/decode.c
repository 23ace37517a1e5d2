/* Takes the registers out of a payload, and applies the validity rules and errata. */
#include <string.h>

#include "ibs/layout.h"

enum {
    FAMILY_ZEN3_AND_4 = 0x19,
    FAMILY_ZEN5_AND_6 = 0x1a,
};

static bool between(unsigned value, unsigned lowest, unsigned highest)
{
    return value >= lowest && value <= highest;
}

struct ibs_quirks ibs_quirks_of(unsigned family, unsigned model)
{
    bool early_zen3 = family == FAMILY_ZEN3_AND_4 && model <= 0x0f;
    bool zen6_model =
        between(model, 0x50, 0x5f) || between(model, 0x80, 0xaf) || between(model, 0xc0, 0xcf);

    return (struct ibs_quirks){
        .model_unknown = !family,
        .early_zen3 = early_zen3,
        .no_hit_state = early_zen3 || (family == FAMILY_ZEN3_AND_4 && between(model, 0x20, 0x5f)),
        .fetch_needs_physical_address =
            family > FAMILY_ZEN5_AND_6 || (family == FAMILY_ZEN5_AND_6 && zen6_model),
    };
}

/* The capability word tells the generation, but not the model within it. */
static void assume_the_worst(struct ibs_sample *sample)
{
    sample->quirks.early_zen3 = sample->quirks.no_hit_state = !sample_can(sample, CAN_DO_ZEN4);
    sample->quirks.fetch_needs_physical_address = sample_can(sample, CAN_FILTER_LOADS);
}

static uint32_t registers_promised(const struct ibs_sample *sample)
{
    if (sample->kind == PMUSCOPE_IBS_FETCH)
        return ((1U << FETCH_EXTENDED) - 1) | (uint32_t)sample_can(sample, CAN_GIVE_FETCH_EXTENDED)
                                                  << FETCH_EXTENDED;
    return ((1U << OP_TARGET) - 1) |
           (uint32_t)sample_can(sample, CAN_GIVE_BRANCH_TARGET) << OP_TARGET |
           (uint32_t)sample_can(sample, CAN_GIVE_DATA4) << OP_DATA4;
}

static void take_registers(struct ibs_sample *sample, const uint8_t *bytes, size_t size)
{
    uint32_t promised = registers_promised(sample);

    for (unsigned index = 0; index < IBS_MAX_REGISTERS && size >= sizeof(uint64_t); index++) {
        if (!(promised >> index & 1))
            continue;
        memcpy(&sample->registers[index], bytes, sizeof(uint64_t));
        sample->registers_present |= 1U << index;
        bytes += sizeof(uint64_t);
        size -= sizeof(uint64_t);
    }
}

static uint32_t fact_if(bool condition, uint32_t facts)
{
    return condition ? facts : 0;
}

static uint32_t translation_facts(const struct ibs_sample *sample)
{
    bool linear = bit_at(sample, OP_DATA3, DATA3_LINEAR_VALID);
    bool physical = bit_at(sample, OP_DATA3, DATA3_PHYSICAL_VALID);
    bool zen4 = sample_can(sample, CAN_DO_ZEN4);

    /* Linux zeroes the physical address for ordinary users, and may leave its valid bit set. */
    return fact_if(linear, HAS_LINEAR) |
           fact_if(physical && (linear || !zen4) && sample->registers[OP_PHYSICAL], HAS_PHYSICAL) |
           fact_if(linear && (physical || !sample_can(sample, CAN_GIVE_PAGE_SIZE)), HAS_TLB) |
           fact_if(physical || !zen4, HAS_TLB_LATENCY);
}

static bool came_from_a_cache(const struct ibs_sample *sample)
{
    uint64_t source;

    return ibs_source_of_code(sample, &source) &&
           (source == PMUSCOPE_IBS_SOURCE_L3 || source == PMUSCOPE_IBS_SOURCE_PEER_CACHE ||
            (source == PMUSCOPE_IBS_SOURCE_REMOTE_CACHE && sample_can(sample, CAN_DO_ZEN4)));
}

static uint32_t access_facts(const struct ibs_sample *sample)
{
    bool load = bit_at(sample, OP_DATA3, DATA3_LOAD), store = bit_at(sample, OP_DATA3, DATA3_STORE);
    bool missed = bit_at(sample, OP_DATA3, DATA3_L1_MISS);
    bool erratum_1293 = sample->quirks.early_zen3 && (bit_at(sample, OP_DATA3, DATA3_PREFETCH) ||
                                                      bit_at(sample, OP_DATA3, DATA3_IN_FLIGHT));
    bool left_the_core = (missed && bit_at(sample, OP_DATA3, DATA3_L2_MISS)) ||
                         bit_at(sample, OP_DATA3, DATA3_UNCACHEABLE);
    bool data2 = load && left_the_core && !erratum_1293 && ibs_source_code(sample);

    if (!load && !store)
        return 0;
    return IS_ACCESS | translation_facts(sample) | fact_if(load, IS_LOAD) |
           fact_if(store, IS_STORE) | fact_if(missed, MISSED_L1) |
           fact_if(!erratum_1293, HAS_L2_MISS) | fact_if(data2, HAS_DATA2) |
           fact_if(data2 && !sample->quirks.no_hit_state && came_from_a_cache(sample),
                   HAS_HIT_STATE);
}

static uint32_t op_facts(const struct ibs_sample *sample)
{
    uint32_t facts = fact_if(bit_at(sample, OP_CTL, CTL_THRESHOLD_ENABLED), HAS_THRESHOLD);
    bool branch = bit_at(sample, OP_DATA, DATA_BRANCH);
    bool ip_flag_is_clear =
        (sample->registers_present >> OP_DATA & 1) && !bit_at(sample, OP_DATA, DATA_IP_INVALID);

    if (!bit_at(sample, OP_CTL, CTL_ENABLED) || !bit_at(sample, OP_CTL, CTL_VALID))
        return facts;
    return facts | IS_SAMPLE | access_facts(sample) | fact_if(branch, IS_BRANCH) |
           fact_if(branch && sample->registers[OP_TARGET], HAS_TARGET) |
           fact_if(ip_flag_is_clear || !sample_can(sample, CAN_FLAG_INVALID_IP), HAS_IP);
}

static uint32_t fetch_facts(const struct ibs_sample *sample)
{
    bool physical = bit_at(sample, FETCH_CTL, FETCH_PHYSICAL_VALID);
    bool status = physical || !sample->quirks.fetch_needs_physical_address;
    bool erratum_1197 = sample->quirks.early_zen3 && !sample->registers[FETCH_LINEAR] &&
                        (sample->registers_present >> FETCH_LINEAR & 1);

    if (!bit_at(sample, FETCH_CTL, FETCH_ENABLED) || !bit_at(sample, FETCH_CTL, FETCH_VALID) ||
        erratum_1197)
        return 0;
    return IS_SAMPLE | HAS_IP | fact_if(physical, HAS_FETCH_PAGE) |
           fact_if(physical && sample->registers[FETCH_PHYSICAL], HAS_PHYSICAL) |
           fact_if(status, HAS_FETCH_STATUS) |
           fact_if(status && bit_at(sample, FETCH_CTL, FETCH_COMPLETED), HAS_L2_MISS) |
           fact_if(status && !sample->quirks.early_zen3, HAS_ICACHE_MISS);
}

bool ibs_decode(enum pmuscope_ibs_kind kind, struct ibs_quirks quirks, const void *payload,
                size_t size, struct ibs_sample *sample)
{
    const size_t header = sizeof(sample->capabilities);

    *sample = (struct ibs_sample){.kind = kind, .quirks = quirks};
    if (size < header + sizeof(uint64_t))
        return false;
    memcpy(&sample->capabilities, payload, header);
    if (quirks.model_unknown)
        assume_the_worst(sample);
    take_registers(sample, (const uint8_t *)payload + header, size - header);
    sample->facts = kind == PMUSCOPE_IBS_OP ? op_facts(sample) : fetch_facts(sample);
    return true;
}
