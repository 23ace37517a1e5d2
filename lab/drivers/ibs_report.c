#include "lab/drivers/ibs_report.h"

#define LEVEL_NUMBER_UNCACHED 0x08 /* PERF_MEM_LVLNUM_UNC, which Linux 6.1's headers lack */

#define HIT(level) (PERF_MEM_S(LVL, level) | PERF_MEM_S(LVL, HIT))
#define NUMBER(level) PERF_MEM_S(LVLNUM, level)
#define OTHER_NODE (PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(HOPS, 1))
#define NO_LEVEL (PERF_MEM_S(LVL, NA) | NUMBER(NA))
#define FAR_CACHE (HIT(REM_CCE2) | NUMBER(ANY_CACHE) | OTHER_NODE)
#define NEAR_CACHE (HIT(REM_CCE1) | NUMBER(ANY_CACHE) | PERF_MEM_S(HOPS, 0))

static u64 source_code(const struct ibs_hardware *hardware, u64 data2)
{
    u64 code = FIELD_GET(OP_DATA2_SOURCE_LOW, data2);

    if (hardware->capabilities & IBS_HAS_ZEN4_EXTENSIONS)
        code |= FIELD_GET(OP_DATA2_SOURCE_HIGH, data2) << 3;
    return code;
}

/* 0 if the code has no meaning on this processor. */
static u64 level_beyond_l2(const struct ibs_hardware *hardware, u64 data2)
{
    bool zen4 = hardware->capabilities & IBS_HAS_ZEN4_EXTENSIONS;
    u64 remote = data2 & OP_DATA2_REMOTE_NODE ? OTHER_NODE : 0;

    switch (source_code(hardware, data2)) {
    case IBS_SOURCE_OWN_COMPLEX:
        return zen4 ? HIT(L3) | NUMBER(L3) : 0;
    case IBS_SOURCE_NODE_CACHE:
        return NEAR_CACHE | (zen4 ? PERF_MEM_S(REMOTE, REMOTE) : PERF_MEM_S(LVL, L3));
    case IBS_SOURCE_DRAM:
        return (remote ? HIT(REM_RAM1) : HIT(LOC_RAM)) | NUMBER(RAM) | remote;
    case IBS_SOURCE_OLD_REMOTE_CACHE:
        return zen4 ? 0 : FAR_CACHE;
    case IBS_SOURCE_REMOTE_CACHE:
        return zen4 ? FAR_CACHE : 0;
    case IBS_SOURCE_PMEM:
        return zen4 ? NUMBER(PMEM) | remote : 0;
    case IBS_SOURCE_IO:
        return HIT(IO) | NUMBER(IO);
    case IBS_SOURCE_CXL:
        return NUMBER(CXL) | remote;
    default:
        return 0;
    }
}

static u64 level_bits(const struct ibs_hardware *hardware, u64 data2, u64 data3)
{
    u64 beyond_l2 = data3 & OP_DATA3_LOAD ? level_beyond_l2(hardware, data2) : 0;

    if ((data3 & OP_DATA3_UNCACHEABLE) && source_code(hardware, data2) != IBS_SOURCE_IO)
        return HIT(UNC) | (u64)LEVEL_NUMBER_UNCACHED << PERF_MEM_LVLNUM_SHIFT;
    if (!(data3 & OP_DATA3_DC_MISS))
        return HIT(L1) | NUMBER(L1);
    if (!(data3 & OP_DATA3_L2_MISS))
        return HIT(L2) | NUMBER(L2);
    if (beyond_l2)
        return beyond_l2;
    return data3 & OP_DATA3_JOINED_MISS ? HIT(LFB) | NUMBER(LFB) : NO_LEVEL;
}

static bool hit_modified_line(const struct ibs_hardware *hardware, u64 data2, u64 data3)
{
    const u64 load_beyond_l2 = OP_DATA3_LOAD | OP_DATA3_DC_MISS | OP_DATA3_L2_MISS;
    u64 code = source_code(hardware, data2);

    if ((hardware->errata & IBS_NO_HIT_STATE) || (data2 & OP_DATA2_OWNED) ||
        (data3 & (load_beyond_l2 | OP_DATA3_UNCACHEABLE)) != load_beyond_l2)
        return false;
    if (!(hardware->capabilities & IBS_HAS_ZEN4_EXTENSIONS))
        return code == IBS_SOURCE_NODE_CACHE;
    return code == IBS_SOURCE_OWN_COMPLEX || code == IBS_SOURCE_NODE_CACHE ||
           code == IBS_SOURCE_REMOTE_CACHE;
}

static u64 tlb_bits(const struct ibs_hardware *hardware, u64 data3)
{
    if (!(data3 & OP_DATA3_LINEAR_VALID) ||
        ((hardware->capabilities & IBS_HAS_PAGE_SIZE) && !(data3 & OP_DATA3_PHYSICAL_VALID)))
        return PERF_MEM_S(TLB, NA);
    if (!(data3 & OP_DATA3_L1_TLB_MISS))
        return PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, HIT);
    if (!(data3 & OP_DATA3_L2_TLB_MISS))
        return PERF_MEM_S(TLB, L2) | PERF_MEM_S(TLB, HIT);
    return PERF_MEM_S(TLB, L2) | PERF_MEM_S(TLB, MISS);
}

u64 ibs_report_data_source(const struct ibs_hardware *hardware, u64 data2, u64 data3)
{
    if (!(data3 & (OP_DATA3_LOAD | OP_DATA3_STORE)))
        return PERF_MEM_S(OP, NA) | NO_LEVEL | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) |
               PERF_MEM_S(TLB, NA);
    if ((hardware->errata & IBS_ERRATUM_1293) &&
        (data3 & (OP_DATA3_PREFETCH | OP_DATA3_JOINED_MISS))) {
        /* Nothing is known beyond L1: claim neither an L2 hit nor a source. */
        data2 = 0;
        data3 |= OP_DATA3_L2_MISS;
    }
    return (data3 & OP_DATA3_LOAD ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE)) |
           level_bits(hardware, data2, data3) | tlb_bits(hardware, data3) |
           (hit_modified_line(hardware, data2, data3) ? PERF_MEM_S(SNOOP, HITM)
                                                      : PERF_MEM_S(SNOOP, NA)) |
           (data3 & OP_DATA3_LOCKED ? PERF_MEM_S(LOCK, LOCKED) : PERF_MEM_S(LOCK, NA));
}

static void append(struct ibs_report *report, u32 msr, u64 value)
{
    IBS_REGISTER(&report->file, msr) = value;
    report->payload.registers[report->payload_size / sizeof(u64)] = value;
    report->payload_size += sizeof(u64);
}

static void read_payload(const struct ibs_pmu *pmu, const struct ibs_event *event,
                         struct lab_registers *registers, struct ibs_report *report)
{
    static const struct {
        enum ibs_unit unit;
        u32 msr;
        u32 needs;
    } after_ctl[] = {
        {IBS_UNIT_FETCH, IBS_MSR_FETCH_LINEAR, 0},
        {IBS_UNIT_FETCH, IBS_MSR_FETCH_PHYSICAL, 0},
        {IBS_UNIT_FETCH, IBS_MSR_FETCH_EXTENDED, IBS_HAS_FETCH_EXTENDED},
        {IBS_UNIT_OP, IBS_MSR_OP_RIP, 0},
        {IBS_UNIT_OP, IBS_MSR_OP_DATA, 0},
        {IBS_UNIT_OP, IBS_MSR_OP_DATA2, 0},
        {IBS_UNIT_OP, IBS_MSR_OP_DATA3, 0},
        {IBS_UNIT_OP, IBS_MSR_DC_LINEAR, 0},
        {IBS_UNIT_OP, IBS_MSR_DC_PHYSICAL, 0},
        {IBS_UNIT_OP, IBS_MSR_BRANCH_TARGET, IBS_HAS_BRANCH_TARGET},
        {IBS_UNIT_OP, IBS_MSR_OP_DATA4, IBS_HAS_OP_DATA4},
    };

    for (size_t i = 0; i < ARRAY_SIZE(after_ctl); i++) {
        u32 msr = after_ctl[i].msr;
        bool hidden = event->hides_physical_addresses &&
                      (msr == IBS_MSR_FETCH_PHYSICAL || msr == IBS_MSR_DC_PHYSICAL);

        if (after_ctl[i].unit == pmu->unit && !(after_ctl[i].needs & ~pmu->hardware.capabilities))
            append(report, msr, hidden ? 0 : lab_read(registers, msr));
    }
}

static void describe_op(const struct ibs_hardware *hardware, struct ibs_report *report)
{
    const struct ibs_register_file *file = &report->file;
    u64 data = IBS_REGISTER(file, IBS_MSR_OP_DATA), data3 = IBS_REGISTER(file, IBS_MSR_OP_DATA3);

    report->ip_is_valid =
        !(hardware->capabilities & IBS_HAS_RIP_INVALID) || !(data & OP_DATA_RIP_INVALID);
    report->data_source =
        ibs_report_data_source(hardware, IBS_REGISTER(file, IBS_MSR_OP_DATA2), data3);
    if (data3 & OP_DATA3_LINEAR_VALID)
        report->address = IBS_REGISTER(file, IBS_MSR_DC_LINEAR);
    if (data3 & OP_DATA3_PHYSICAL_VALID)
        report->physical_address = IBS_REGISTER(file, IBS_MSR_DC_PHYSICAL);
    if ((data3 & OP_DATA3_LOAD) && (data3 & OP_DATA3_DC_MISS)) {
        report->miss_cycles = (u16)FIELD_GET(OP_DATA3_MISS_LATENCY, data3);
        report->retire_cycles = (u16)FIELD_GET(OP_DATA_TAG_TO_RETIRE, data);
    }
}

void ibs_report_read(const struct ibs_pmu *pmu, const struct ibs_event *event,
                     struct lab_registers *registers, u64 ctl, struct ibs_report *report)
{
    const struct ibs_layout *layout = ibs_layout_of(pmu->unit);

    *report = (struct ibs_report){
        .payload.capabilities = pmu->hardware.capabilities,
        .payload_size = sizeof(report->payload.capabilities),
        .period = event->last_period,
        .ip_is_valid = true,
    };
    append(report, layout->ctl, ctl);
    read_payload(pmu, event, registers, report);
    report->ip = IBS_REGISTER(&report->file, layout->ip);
    if (pmu->unit == IBS_UNIT_OP)
        describe_op(&pmu->hardware, report);
}

static bool is_wanted(const struct ibs_pmu *pmu, const struct ibs_event *event,
                      const struct ibs_report *report)
{
    u64 fetch_ctl = IBS_REGISTER(&report->file, IBS_MSR_FETCH_CTL);

    if (pmu->unit == IBS_UNIT_OP)
        return !event->latency_filter || report->miss_cycles > event->latency_filter;
    if ((pmu->hardware.errata & IBS_ERRATUM_1197) && !report->ip)
        return false;
    return FIELD_GET(FETCH_CTL_LATENCY, fetch_ctl) >= event->latency_filter;
}

static bool reveals_kernel_address(const struct ibs_event *event, const struct ibs_report *report)
{
    bool branch = IBS_REGISTER(&report->file, IBS_MSR_OP_DATA) & OP_DATA_BRANCH;
    u64 target = IBS_REGISTER(&report->file, IBS_MSR_BRANCH_TARGET);

    if ((event->sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW)) &&
        lab_is_kernel_address(report->address))
        return true;
    return (event->sample_type & PERF_SAMPLE_RAW) && branch && lab_is_kernel_address(target);
}

enum ibs_verdict ibs_report_judge(const struct ibs_pmu *pmu, const struct ibs_event *event,
                                  const struct ibs_report *report, bool interrupted_kernel)
{
    bool in_kernel = report->ip_is_valid ? lab_is_kernel_address(report->ip) : interrupted_kernel;

    if (!is_wanted(pmu, event, report))
        return IBS_DISCARD;
    /* The interrupted mode matters too: the call chain and the registers come from there. */
    if (event->exclude_kernel &&
        (in_kernel || interrupted_kernel || reveals_kernel_address(event, report)))
        return IBS_EXCLUDED;
    if (event->exclude_user && (!in_kernel || !interrupted_kernel))
        return IBS_EXCLUDED;
    return IBS_REPORT;
}
