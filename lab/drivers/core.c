#include "lab/drivers/core.h"

#define INTERRUPT_WAIT_US 50
/* One run of the handler may serve two overflows; the second interrupt then has no visible cause.
 */
#define LATE_INTERRUPT_NS 100000000ULL
#define CACHE_EVENT(cache, result) \
    (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct {
    u32 type, config;
    enum core_event_code code;
} generic_events[] = {
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, CORE_CYCLES},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, CORE_INSTRUCTIONS},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, CORE_L2_ACCESSES},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, CORE_L2_MISSES},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, CORE_BRANCHES},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, CORE_BRANCH_MISSES},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, CORE_FRONTEND_STALLS},
    {PERF_TYPE_HW_CACHE, CACHE_EVENT(L1D, ACCESS), CORE_L1D_ACCESSES},
    {PERF_TYPE_HW_CACHE, CACHE_EVENT(L1D, MISS), CORE_L1D_MISSES},
    {PERF_TYPE_HW_CACHE, CACHE_EVENT(BPU, ACCESS), CORE_BRANCHES},
    {PERF_TYPE_HW_CACHE, CACHE_EVENT(BPU, MISS), CORE_BRANCH_MISSES},
};

static int select_event(const struct perf_event_attr *attr, u64 *selection)
{
    if (attr->type == PERF_TYPE_RAW) {
        *selection = attr->config & CORE_SELECTION;
        return 0;
    }
    for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
        if (generic_events[i].type == attr->type && generic_events[i].config == attr->config) {
            *selection = generic_events[i].code;
            return 0;
        }
    }
    return -ENOENT;
}

int core_event_init(struct core_event *event, const struct perf_event_attr *attr, bool has_brs)
{
    bool wants_branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
    u64 selection;
    int error;

    if (wants_branches && !has_brs)
        return -EOPNOTSUPP;
    error = select_event(attr, &selection);
    if (!error && wants_branches)
        error = brs_check_attr(attr, selection);
    if (error)
        return error;

    *event = (struct core_event){.counter.usable = ANY_COUNTER};
    event->counter.control = selection | CORE_INTERRUPT | (attr->exclude_user ? 0 : CORE_USER) |
                             (attr->exclude_kernel ? 0 : CORE_KERNEL);
    event->counter.period = attr->sample_period;
    event->counter.period_left = (s64)attr->sample_period;
    if (wants_branches) {
        event->branch_filter = attr->branch_sample_type;
        event->counter.usable = 1U << BRS_COUNTER;
        event->counter.early_overflow = BRS_DEPTH;
    }
    return 0;
}

void core_driver_init(struct core_driver *driver, struct lab_registers *registers)
{
    *driver = (struct core_driver){
        .counters = {.registers = registers, .enabled = true},
        .brs = {.registers = registers},
    };
}

int core_driver_add(struct core_driver *driver, struct core_event *event)
{
    int error = counter_loop_add(&driver->counters, &event->counter);

    if (!error && event->branch_filter)
        driver->brs.users++;
    return error;
}

void core_driver_del(struct core_driver *driver, struct core_event *event)
{
    counter_loop_del(&driver->counters, &event->counter);
    if (event->branch_filter)
        driver->brs.users--;
}

void core_driver_enable_all(struct core_driver *driver)
{
    if (driver->counters.enabled)
        return;
    /* BRS first, or an early overflow would interrupt at once and record nothing. */
    if (driver->brs.users)
        brs_arm(&driver->brs);
    counter_loop_enable_all(&driver->counters);
}

/* Lets an interrupt that is on its way arrive while its event is still there to explain it. */
static void wait_for_interrupts(struct counters *counters)
{
    for (unsigned counter = 0; counter < CORE_COUNTERS; counter++)
        for (unsigned waited = 0; waited < INTERRUPT_WAIT_US &&
                                  counter_loop_overflowed(counters, counters->events[counter]);
             waited++)
            lab_pause(counters->registers);
}

void core_driver_disable_all(struct core_driver *driver)
{
    if (!driver->counters.enabled)
        return;
    /* BRS first, which releases an interrupt that it holds. */
    brs_disarm(&driver->brs);
    counter_loop_disable_all(&driver->counters);
    if (!driver->in_interrupt)
        wait_for_interrupts(&driver->counters);
}

static void take_sample(struct core_driver *driver, struct core_event *event)
{
    struct perf_branch_entry branches[BRS_DEPTH];
    unsigned count = 0;

    if (event->branch_filter && event->counter.counter == BRS_COUNTER)
        count = brs_read(&driver->brs, event->branch_filter, branches);
    if (driver->sample(driver, event, branches, count))
        counter_loop_stop(&driver->counters, &event->counter);
}

bool core_driver_interrupt(struct core_driver *driver, u64 now_ns)
{
    struct counters *counters = &driver->counters;
    bool rearm = driver->brs.arm_depth > 0;

    driver->in_interrupt = true;
    brs_disarm(&driver->brs);
    for (unsigned counter = 0; counter < CORE_COUNTERS; counter++) {
        struct counter_event *event = counters->events[counter];

        if (!counter_loop_overflowed(counters, event))
            continue;
        driver->claim_interrupts_until_ns = now_ns + LATE_INTERRUPT_NS;
        if (counter_loop_reload(counters, event))
            take_sample(driver, container_of(event, struct core_event, counter));
    }
    if (rearm)
        brs_arm(&driver->brs);
    driver->in_interrupt = false;
    return now_ns < driver->claim_interrupts_until_ns;
}
