/* Private to the decoder: where the bits are, and the facts that make them valid. */
#pragma once

#include "ibs/decode.h"

#define IBS_BIT(number) (UINT64_C(1) << (number))

/* In the order of the payload. */
enum op_register {
    OP_CTL,
    OP_RIP,
    OP_DATA,
    OP_DATA2,
    OP_DATA3,
    OP_LINEAR,
    OP_PHYSICAL,
    OP_TARGET,
    OP_DATA4,
};

enum fetch_register {
    FETCH_CTL,
    FETCH_LINEAR,
    FETCH_PHYSICAL,
    FETCH_EXTENDED,
};

enum capability {
    CAN_READ_OP_COUNT = 1 << 3,
    CAN_COUNT_OPS = 1 << 4,
    CAN_GIVE_BRANCH_TARGET = 1 << 5,
    CAN_COUNT_LONGER = 1 << 6,
    CAN_FLAG_INVALID_IP = 1 << 7,
    CAN_FLAG_FUSED = 1 << 8,
    CAN_GIVE_FETCH_EXTENDED = 1 << 9,
    CAN_GIVE_DATA4 = 1 << 10,
    CAN_DO_ZEN4 = 1 << 11,
    CAN_FILTER_LOADS = 1 << 12,
    CAN_FLAG_STREAMING = 1 << 16,
    CAN_GIVE_PAGE_SIZE = 1 << 19,
};

/* The lowest bit of each field, by register. */
enum op_ctl_bit {
    CTL_MAX_COUNT = 0,
    CTL_L3_MISS_ONLY = 16,
    CTL_ENABLED = 17,
    CTL_VALID = 18,
    CTL_COUNTS_OPS = 19,
    CTL_MAX_COUNT_HIGH = 20,
    CTL_COUNT = 32,
    CTL_THRESHOLD = 59,
    CTL_THRESHOLD_ENABLED = 63,
};

enum op_data_bit {
    DATA_COMPLETION_TO_RETIRE = 0,
    DATA_TAG_TO_RETIRE = 16,
    DATA_RETURN = 34,
    DATA_TAKEN = 35,
    DATA_MISPREDICTED = 36,
    DATA_BRANCH = 37,
    DATA_IP_INVALID = 38,
    DATA_FUSED = 39,
    DATA_MICROCODE = 40,
};

enum op_data2_bit {
    DATA2_SOURCE_LOW = 0,
    DATA2_REMOTE_NODE = 4,
    DATA2_OWNED = 5,
    DATA2_SOURCE_HIGH = 6,
    DATA2_STREAMING = 8,
    DATA2_REMOTE_SOCKET = 9,
};

enum op_data3_bit {
    DATA3_LOAD = 0,
    DATA3_STORE = 1,
    DATA3_L1_TLB_MISS = 2,
    DATA3_L2_TLB_MISS = 3,
    DATA3_PAGE_SIZE = 4,
    DATA3_L1_TLB_HIT_2M = 4,
    DATA3_L1_TLB_HIT_1G = 5,
    DATA3_L2_TLB_HIT_2M = 6,
    DATA3_L1_MISS = 7,
    DATA3_MISALIGNED = 8,
    DATA3_WRITE_COMBINING = 13,
    DATA3_UNCACHEABLE = 14,
    DATA3_LOCKED = 15,
    DATA3_IN_FLIGHT = 16,
    DATA3_LINEAR_VALID = 17,
    DATA3_PHYSICAL_VALID = 18,
    DATA3_L2_TLB_HIT_1G = 19,
    DATA3_L2_MISS = 20,
    DATA3_PREFETCH = 21,
    DATA3_WIDTH = 22,
    DATA3_OPEN_REQUESTS = 26,
    DATA3_MISS_LATENCY = 32,
    DATA3_TLB_LATENCY = 48,
};

enum fetch_ctl_bit {
    FETCH_MAX_COUNT = 0,
    FETCH_COUNT = 16,
    FETCH_LATENCY = 32,
    FETCH_ENABLED = 48,
    FETCH_VALID = 49,
    FETCH_COMPLETED = 50,
    FETCH_ICACHE_MISS = 51,
    FETCH_PHYSICAL_VALID = 52,
    FETCH_PAGE_SIZE = 53,
    FETCH_L1_TLB_MISS = 55,
    FETCH_L2_TLB_MISS = 56,
    FETCH_RANDOMIZED = 57,
    FETCH_L2_MISS = 58,
    FETCH_L3_MISS_ONLY = 59,
    FETCH_OP_CACHE_MISS = 60,
    FETCH_L3_MISS = 61,
};

enum fact {
    IS_SAMPLE = 1 << 0, /* En and Val are set; every other fact but the threshold implies it */
    HAS_THRESHOLD = 1 << 1,
    HAS_IP = 1 << 2,
    HAS_PHYSICAL = 1 << 3,
    HAS_TLB = 1 << 4,
    HAS_TLB_LATENCY = 1 << 5,
    HAS_L2_MISS = 1 << 6,

    IS_BRANCH = 1 << 7,
    HAS_TARGET = 1 << 8,
    IS_ACCESS = 1 << 9,
    IS_LOAD = 1 << 10,
    IS_STORE = 1 << 11,
    MISSED_L1 = 1 << 12,
    HAS_LINEAR = 1 << 13,
    HAS_DATA2 = 1 << 14,
    HAS_HIT_STATE = 1 << 15,

    HAS_FETCH_STATUS = 1 << 16,
    HAS_ICACHE_MISS = 1 << 17,
    HAS_FETCH_PAGE = 1 << 18,
};

static inline uint64_t bits_at(const struct ibs_sample *sample, unsigned index, unsigned lowest,
                               unsigned width)
{
    return sample->registers[index] >> lowest & UINT64_MAX >> (64 - width);
}

static inline bool bit_at(const struct ibs_sample *sample, unsigned index, unsigned bit)
{
    return bits_at(sample, index, bit, 1);
}

static inline bool sample_can(const struct ibs_sample *sample, uint32_t capabilities)
{
    return (sample->capabilities & capabilities) == capabilities;
}

uint64_t ibs_source_code(const struct ibs_sample *sample);

/* False for "no status" and for reserved codes. */
bool ibs_source_of_code(const struct ibs_sample *sample, uint64_t *source);
