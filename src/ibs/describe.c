#include "ibs/describe.h"

enum presentation {
    AS_FLAG,
    AS_NUMBER,
    AS_HEX,
    AS_SOURCE,
    AS_TLB,
};

static const struct {
    const char *name;
    enum presentation presentation;
} fields[IBS_FIELD_COUNT] = {
    [PMUSCOPE_IBS_CAPABILITIES] = {"capabilities", AS_HEX},
    [PMUSCOPE_IBS_PERIOD] = {"period", AS_NUMBER},
    [PMUSCOPE_IBS_COUNT] = {"count", AS_NUMBER},
    [PMUSCOPE_IBS_ENABLED] = {"enabled", AS_FLAG},
    [PMUSCOPE_IBS_VALID] = {"valid", AS_FLAG},
    [PMUSCOPE_IBS_L3_MISS_ONLY] = {"l3_miss_only", AS_FLAG},
    [PMUSCOPE_IBS_IP] = {"ip", AS_HEX},
    [PMUSCOPE_IBS_PHYSICAL_ADDRESS] = {"physical_address", AS_HEX},
    [PMUSCOPE_IBS_L2_MISS] = {"l2_miss", AS_FLAG},
    [PMUSCOPE_IBS_TLB] = {"tlb", AS_TLB},
    [PMUSCOPE_IBS_L1_TLB_MISS] = {"l1_tlb_miss", AS_FLAG},
    [PMUSCOPE_IBS_L2_TLB_MISS] = {"l2_tlb_miss", AS_FLAG},
    [PMUSCOPE_IBS_TLB_REFILL_LATENCY] = {"tlb_refill_latency", AS_NUMBER},
    [PMUSCOPE_IBS_PAGE_SIZE] = {"page_size", AS_NUMBER},
    [PMUSCOPE_IBS_COUNTS_OPS] = {"counts_ops", AS_FLAG},
    [PMUSCOPE_IBS_LATENCY_THRESHOLD] = {"latency_threshold", AS_NUMBER},
    [PMUSCOPE_IBS_TAG_TO_RETIRE] = {"tag_to_retire", AS_NUMBER},
    [PMUSCOPE_IBS_COMPLETION_TO_RETIRE] = {"completion_to_retire", AS_NUMBER},
    [PMUSCOPE_IBS_IP_INVALID] = {"ip_invalid", AS_FLAG},
    [PMUSCOPE_IBS_MICROCODE] = {"microcode", AS_FLAG},
    [PMUSCOPE_IBS_BRANCH] = {"branch", AS_FLAG},
    [PMUSCOPE_IBS_LOAD] = {"load", AS_FLAG},
    [PMUSCOPE_IBS_STORE] = {"store", AS_FLAG},
    [PMUSCOPE_IBS_TAKEN] = {"taken", AS_FLAG},
    [PMUSCOPE_IBS_MISPREDICTED] = {"mispredicted", AS_FLAG},
    [PMUSCOPE_IBS_RETURN] = {"return", AS_FLAG},
    [PMUSCOPE_IBS_FUSED] = {"fused", AS_FLAG},
    [PMUSCOPE_IBS_BRANCH_TARGET] = {"branch_target", AS_HEX},
    [PMUSCOPE_IBS_DATA_ADDRESS] = {"data_address", AS_HEX},
    [PMUSCOPE_IBS_WIDTH] = {"width", AS_NUMBER},
    [PMUSCOPE_IBS_SOURCE] = {"source", AS_SOURCE},
    [PMUSCOPE_IBS_SOURCE_CODE] = {"source_code", AS_NUMBER},
    [PMUSCOPE_IBS_REMOTE_NODE] = {"remote_node", AS_FLAG},
    [PMUSCOPE_IBS_REMOTE_SOCKET] = {"remote_socket", AS_FLAG},
    [PMUSCOPE_IBS_MODIFIED] = {"modified", AS_FLAG},
    [PMUSCOPE_IBS_L1_MISS] = {"l1_miss", AS_FLAG},
    [PMUSCOPE_IBS_MISS_LATENCY] = {"miss_latency", AS_NUMBER},
    [PMUSCOPE_IBS_MISS_IN_FLIGHT] = {"miss_in_flight", AS_FLAG},
    [PMUSCOPE_IBS_OPEN_REQUESTS] = {"open_requests", AS_NUMBER},
    [PMUSCOPE_IBS_MISALIGNED] = {"misaligned", AS_FLAG},
    [PMUSCOPE_IBS_LOCKED] = {"locked", AS_FLAG},
    [PMUSCOPE_IBS_UNCACHEABLE] = {"uncacheable", AS_FLAG},
    [PMUSCOPE_IBS_WRITE_COMBINING] = {"write_combining", AS_FLAG},
    [PMUSCOPE_IBS_STREAMING] = {"streaming", AS_FLAG},
    [PMUSCOPE_IBS_PREFETCH] = {"prefetch", AS_FLAG},
    [PMUSCOPE_IBS_RANDOMIZED] = {"randomized", AS_FLAG},
    [PMUSCOPE_IBS_COMPLETED] = {"completed", AS_FLAG},
    [PMUSCOPE_IBS_FETCH_LATENCY] = {"fetch_latency", AS_NUMBER},
    [PMUSCOPE_IBS_ICACHE_MISS] = {"icache_miss", AS_FLAG},
    [PMUSCOPE_IBS_OP_CACHE_MISS] = {"op_cache_miss", AS_FLAG},
    [PMUSCOPE_IBS_L3_MISS] = {"l3_miss", AS_FLAG},
};

const char *pmuscope_ibs_field_name(enum pmuscope_ibs_field field)
{
    return (unsigned)field < COUNT_OF(fields) ? fields[field].name : NULL;
}

const char *pmuscope_ibs_source_name(enum pmuscope_ibs_source source)
{
    static const char *const names[] = {
        [PMUSCOPE_IBS_SOURCE_L1] = "l1",
        [PMUSCOPE_IBS_SOURCE_LFB] = "lfb",
        [PMUSCOPE_IBS_SOURCE_L2] = "l2",
        [PMUSCOPE_IBS_SOURCE_L3] = "l3",
        [PMUSCOPE_IBS_SOURCE_PEER_CACHE] = "peer-cache",
        [PMUSCOPE_IBS_SOURCE_REMOTE_CACHE] = "remote-cache",
        [PMUSCOPE_IBS_SOURCE_DRAM] = "dram",
        [PMUSCOPE_IBS_SOURCE_PMEM] = "pmem",
        [PMUSCOPE_IBS_SOURCE_CXL] = "cxl",
        [PMUSCOPE_IBS_SOURCE_PEER_AGENT] = "peer-agent",
        [PMUSCOPE_IBS_SOURCE_IO] = "io",
        [PMUSCOPE_IBS_SOURCE_UNCACHED] = "uncached",
    };

    return (unsigned)source < COUNT_OF(names) ? names[source] : NULL;
}

static json_t *present(enum presentation presentation, uint64_t value)
{
    static const char *const tlb_names[] = {[PMUSCOPE_IBS_TLB_L1_HIT] = "l1-hit",
                                            [PMUSCOPE_IBS_TLB_L2_HIT] = "l2-hit",
                                            [PMUSCOPE_IBS_TLB_MISS] = "miss"};

    switch (presentation) {
    case AS_FLAG:
        return json_boolean(value);
    case AS_HEX:
        return json_address(value);
    case AS_SOURCE:
        return json_string(pmuscope_ibs_source_name((enum pmuscope_ibs_source)value));
    case AS_TLB:
        return json_string(tlb_names[value]);
    default:
        return json_u64(value);
    }
}

static struct pmuscope_error *put_registers(const struct ibs_sample *sample, json_t *object)
{
    static const char *const names[][IBS_MAX_REGISTERS] = {
        [PMUSCOPE_IBS_OP] = {"ctl", "rip", "data", "data2", "data3", "linear", "physical", "target",
                             "data4"},
        [PMUSCOPE_IBS_FETCH] = {"ctl", "linear", "physical", "extended"},
    };
    json_t *registers = json_object();

    TRY(json_put(object, "registers", registers));
    for (size_t i = 0; i < IBS_MAX_REGISTERS; i++)
        if (sample->registers_present >> i & 1)
            TRY(json_put(registers, names[sample->kind][i], json_address(sample->registers[i])));
    return NULL;
}

struct pmuscope_error *ibs_describe(const struct ibs_sample *sample, json_t *object)
{
    TRY(json_put(object, "kind", json_string(sample->kind == PMUSCOPE_IBS_OP ? "op" : "fetch")));
    for (enum pmuscope_ibs_field field = 0; (size_t)field < COUNT_OF(fields); field++) {
        uint64_t value;
        if (ibs_get(sample, field, &value))
            TRY(json_put(object, fields[field].name, present(fields[field].presentation, value)));
    }
    return put_registers(sample, object);
}
