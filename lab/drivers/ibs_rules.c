#include "lab/drivers/ibs_rules.h"

#define SHORTEST_OP_PERIOD 144
#define LONGEST_LOAD_LATENCY 2048
#define LONGEST_FETCH_LATENCY 1920
#define HIGHEST_PRECISE_LEVEL 2
#define CORE_EVENT_CYCLES 0x76
#define CORE_EVENT_RETIRED_OPS 0xc1

static bool has(const struct ibs_pmu *pmu, enum ibs_capability capability)
{
    return pmu->hardware.capabilities & capability;
}

static u64 allowed_config(const struct ibs_pmu *pmu)
{
    u64 allowed = ibs_period_bits(pmu->unit, ibs_longest_period(&pmu->hardware, pmu->unit));

    if (has(pmu, IBS_HAS_ZEN4_EXTENSIONS))
        allowed |= ibs_layout_of(pmu->unit)->l3_miss_only;
    if (pmu->unit == IBS_UNIT_FETCH)
        allowed |= FETCH_CTL_RANDOM;
    else if (has(pmu, IBS_HAS_COUNT_MODE))
        allowed |= OP_CTL_COUNT_OPS;
    return allowed;
}

u64 ibs_rules_shortest_period(const struct ibs_pmu *pmu)
{
    if (pmu->rules == IBS_LINUX_7_1 && pmu->unit == IBS_UNIT_OP)
        return SHORTEST_OP_PERIOD;
    return IBS_PERIOD_STEP;
}

int ibs_rules_check_period(const struct ibs_pmu *pmu, u64 period)
{
    if (pmu->rules == IBS_LINUX_6_12)
        return 0;
    return period % IBS_PERIOD_STEP || period < ibs_rules_shortest_period(pmu) ? -EINVAL : 0;
}

static int take_period(const struct ibs_pmu *pmu, const struct perf_event_attr *attr,
                       struct ibs_event *event)
{
    u64 in_config = ibs_period_in(pmu->unit, attr->config);
    u64 shortest = ibs_rules_shortest_period(pmu);
    u64 period = attr->sample_period - attr->sample_period % IBS_PERIOD_STEP;

    if (!attr->sample_period == !in_config)
        return -EINVAL;
    if (in_config)
        period = in_config;
    else if (attr->freq || (!period && pmu->rules == IBS_LINUX_6_12))
        period = shortest;
    if (period < shortest)
        return -EINVAL;
    event->period = event->last_period = period;
    event->period_left = (s64)period;
    return 0;
}

static int take_privilege_filter(const struct ibs_pmu *pmu, const struct perf_event_attr *attr,
                                 struct ibs_event *event)
{
    const struct ibs_layout *layout = ibs_layout_of(pmu->unit);

    if (attr->exclude_host || attr->exclude_guest || attr->exclude_idle)
        return -EINVAL;
    if (!attr->exclude_user && !attr->exclude_kernel && !attr->exclude_hv)
        return 0;
    if (pmu->rules == IBS_LINUX_6_12)
        return -EINVAL;
    if (has(pmu, IBS_HAS_PRIVILEGE_FILTER))
        event->ctl2 |= (attr->exclude_user ? layout->drop_user : 0) |
                       (attr->exclude_kernel ? layout->drop_kernel : 0);
    else if (!(attr->config2 & IBS_CONFIG2_SOFTWARE_FILTER))
        return -EINVAL;
    event->exclude_user = attr->exclude_user;
    event->exclude_kernel = attr->exclude_kernel;
    return 0;
}

static int take_op_filters(const struct ibs_pmu *pmu, u64 config1, struct ibs_event *event)
{
    u32 latency = (u32)FIELD_GET(IBS_CONFIG1_LOAD_LATENCY, config1);

    if (has(pmu, IBS_HAS_STREAMING_STORES) && (config1 & IBS_CONFIG1_STREAMING_ONLY))
        event->ctl2 |= IBS_OP_2_STREAMING_ONLY;
    if (!has(pmu, IBS_HAS_LOAD_LATENCY) || !latency)
        return 0;
    if (latency < IBS_LATENCY_STEP || latency > LONGEST_LOAD_LATENCY)
        return -EINVAL;
    event->latency_filter = latency;
    event->ctl |= OP_CTL_LATENCY_EN | FIELD_PREP(OP_CTL_LATENCY, latency / IBS_LATENCY_STEP - 1);
    if (pmu->hardware.errata & IBS_LATENCY_NEEDS_L3_MISS)
        event->ctl |= OP_CTL_L3_MISS_ONLY;
    return 0;
}

static int take_fetch_filters(const struct ibs_pmu *pmu, u64 config1, struct ibs_event *event)
{
    u32 latency = (u32)FIELD_GET(IBS_CONFIG1_FETCH_LATENCY, config1);

    if (!has(pmu, IBS_HAS_FETCH_LATENCY) || !latency)
        return 0;
    if (latency < IBS_LATENCY_STEP || latency > LONGEST_FETCH_LATENCY)
        return -EINVAL;
    event->latency_filter = latency;
    event->ctl2 |= FIELD_PREP(IBS_FETCH_2_LATENCY, latency / IBS_LATENCY_STEP);
    return 0;
}

int ibs_rules_open(const struct ibs_pmu *pmu, const struct perf_event_attr *attr,
                   struct ibs_event *event)
{
    if (attr->config & ~allowed_config(pmu))
        return -EINVAL;
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        return -EOPNOTSUPP;
    *event = (struct ibs_event){
        .ctl = attr->config & ~ibs_layout_of(pmu->unit)->max_count,
        .sample_type = attr->sample_type,
    };
    if (take_privilege_filter(pmu, attr, event) || take_period(pmu, attr, event))
        return -EINVAL;
    if (pmu->rules == IBS_LINUX_6_12)
        return 0;
    if (pmu->unit == IBS_UNIT_OP)
        return take_op_filters(pmu, attr->config1, event);
    return take_fetch_filters(pmu, attr->config1, event);
}

int ibs_rules_precise_twin(const struct perf_event_attr *attr, u64 *config)
{
    bool generic = attr->type == PERF_TYPE_HARDWARE, raw = attr->type == PERF_TYPE_RAW;

    if (attr->precise_ip > HIGHEST_PRECISE_LEVEL)
        return -EOPNOTSUPP;
    if ((generic && attr->config == PERF_COUNT_HW_CPU_CYCLES) ||
        (raw && attr->config == CORE_EVENT_CYCLES))
        *config = 0;
    else if (raw && attr->config == CORE_EVENT_RETIRED_OPS)
        *config = OP_CTL_COUNT_OPS;
    else
        return -ENOENT;
    return 0;
}
