#include "lab/drivers/ibs_driver.h"

#define MICROSECONDS_FOR_A_LATE_NMI 50

static const struct ibs_layout *layout_of(const struct ibs_driver *driver)
{
    return ibs_layout_of(driver->pmu->unit);
}

static bool has_ctl2(const struct ibs_driver *driver)
{
    return driver->pmu->hardware.capabilities & IBS_HAS_CTL2;
}

static u64 read_ctl(struct ibs_driver *driver)
{
    return lab_read(driver->registers, layout_of(driver)->ctl);
}

static void write_ctl(struct ibs_driver *driver, u64 value)
{
    lab_write(driver->registers, layout_of(driver)->ctl, value);
}

static void set_dis(struct ibs_driver *driver)
{
    lab_write(driver->registers, layout_of(driver)->ctl2, layout_of(driver)->dis);
}

static bool dis_is_set(struct ibs_driver *driver)
{
    return lab_read(driver->registers, layout_of(driver)->ctl2) & layout_of(driver)->dis;
}

static void account(struct ibs_event *event, u64 events)
{
    event->count += events;
    event->period_left -= (s64)events;
}

/* A finished period is the handler's to account. */
static void account_unfinished_period(struct ibs_driver *driver, u64 ctl)
{
    if (!(ctl & layout_of(driver)->val))
        account(driver->event, ibs_count_in(driver->pmu->unit, ctl));
}

static void begin_period_if_due(const struct ibs_pmu *pmu, struct ibs_event *event)
{
    if (event->period_left > 0)
        return;
    event->last_period = max_t(u64, event->period, ibs_rules_shortest_period(pmu));
    event->period_left += (s64)event->last_period;
    if (event->period_left <= 0)
        event->period_left = (s64)event->last_period;
}

/* As much of the rest of the period as the hardware can count in one go. */
static u64 next_stretch(const struct ibs_pmu *pmu, const struct ibs_event *event)
{
    u64 shortest = ibs_rules_shortest_period(pmu);
    u64 longest = ibs_longest_period(&pmu->hardware, pmu->unit);
    u64 left = ((u64)event->period_left + IBS_PERIOD_STEP - 1) / IBS_PERIOD_STEP * IBS_PERIOD_STEP;

    if (left <= longest)
        return max_t(u64, left, shortest);
    return min_t(u64, longest, left - shortest);
}

static void enable(struct ibs_driver *driver)
{
    const struct ibs_pmu *pmu = driver->pmu;
    struct ibs_event *event = driver->event;
    u64 ctl;

    begin_period_if_due(pmu, event);
    ctl = event->ctl | ibs_period_bits(pmu->unit, next_stretch(pmu, event));
    if (pmu->unit == IBS_UNIT_FETCH && (pmu->hardware.errata & IBS_FETCH_RESETS_ON_EDGE))
        write_ctl(driver, ctl);
    /* Dis holds the unit back until the period and the filters are both in place. */
    write_ctl(driver, ctl | layout_of(driver)->en);
    if (has_ctl2(driver))
        lab_write(driver->registers, layout_of(driver)->ctl2, event->ctl2);
}

static void start_without_ctl2(struct ibs_driver *driver)
{
    /* A stop can leave Val behind, which a foreign NMI would take for a new sample. */
    write_ctl(driver, 0);
    driver->started = true;
    driver->stopping = false;
    enable(driver);
}

/* A sample that finishes between the read and the write is lost, and its NMI needs the excuse. */
static void stop_without_ctl2(struct ibs_driver *driver)
{
    const struct ibs_layout *layout = layout_of(driver);
    u64 ctl;

    if (driver->stopping || !driver->started)
        return;
    driver->stopping = true;
    ctl = read_ctl(driver);
    driver->excuses_an_nmi = true;
    if (driver->pmu->hardware.errata & IBS_ERRATUM_420)
        write_ctl(driver, ctl & ~layout->count);
    write_ctl(driver, ctl & ~(layout->count | layout->en));
    driver->started = false;
    account_unfinished_period(driver, ctl);
}

static void start_with_ctl2(struct ibs_driver *driver)
{
    /* An op that was tagged before the stop gets its chance to set Val before Val is looked at. */
    if (driver->may_finish_late)
        lab_pause(driver->registers);
    driver->may_finish_late = false;
    /* Only Val lets the handler recognise an NMI that is still on its way. */
    for (int waited = 0; waited < MICROSECONDS_FOR_A_LATE_NMI; waited++) {
        if (!(read_ctl(driver) & layout_of(driver)->val))
            break;
        lab_pause(driver->registers);
    }
    enable(driver);
}

static void stop_with_ctl2(struct ibs_driver *driver)
{
    const struct ibs_layout *layout = layout_of(driver);

    driver->stopping = true;
    if (!dis_is_set(driver)) {
        u64 ctl;

        set_dis(driver);
        ctl = read_ctl(driver);
        account_unfinished_period(driver, ctl);
        driver->may_finish_late = !(ctl & layout->val);
        /* This Val is the one being handled; no other NMI will come to clear it. */
        if (driver->in_nmi)
            write_ctl(driver, ctl & ~layout->val);
    }
    driver->stopping = false;
}

void ibs_driver_cpu_up(struct ibs_driver *driver)
{
    /* Dis is clear after reset, and the first write of CTL would start sampling unfiltered. */
    if (has_ctl2(driver))
        set_dis(driver);
}

int ibs_driver_add(struct ibs_driver *driver, struct ibs_event *event)
{
    if (driver->event)
        return -ENOSPC;
    driver->event = event;
    return 0;
}

void ibs_driver_remove(struct ibs_driver *driver)
{
    driver->event = NULL;
}

void ibs_driver_start(struct ibs_driver *driver)
{
    if (has_ctl2(driver))
        start_with_ctl2(driver);
    else
        start_without_ctl2(driver);
}

void ibs_driver_stop(struct ibs_driver *driver)
{
    if (has_ctl2(driver))
        stop_with_ctl2(driver);
    else
        stop_without_ctl2(driver);
}

/* True if the event is to be throttled. */
static bool report_sample(struct ibs_driver *driver, u64 ctl, bool interrupted_kernel)
{
    struct ibs_report report;
    enum ibs_verdict verdict;

    ibs_report_read(driver->pmu, driver->event, driver->registers, ctl, &report);
    verdict = ibs_report_judge(driver->pmu, driver->event, &report, interrupted_kernel);
    if (verdict == IBS_DISCARD)
        return false;
    return driver->deliver(driver, verdict == IBS_REPORT ? &report : NULL);
}

static void take_sample(struct ibs_driver *driver, u64 ctl, bool interrupted_kernel)
{
    account(driver->event, ibs_period_in(driver->pmu->unit, ctl));
    if (driver->event->period_left <= 0 && report_sample(driver, ctl, interrupted_kernel)) {
        ibs_driver_stop(driver);
        return;
    }
    if (has_ctl2(driver))
        set_dis(driver);
    enable(driver);
}

static bool handle_without_ctl2(struct ibs_driver *driver, bool interrupted_kernel)
{
    u64 ctl = driver->started ? read_ctl(driver) : 0;
    bool excused = driver->excuses_an_nmi;

    if (ctl & layout_of(driver)->val) {
        take_sample(driver, ctl, interrupted_kernel);
        return true;
    }
    driver->excuses_an_nmi = false;
    return excused;
}

static bool handle_with_ctl2(struct ibs_driver *driver, bool interrupted_kernel)
{
    const struct ibs_layout *layout = layout_of(driver);
    u64 ctl = read_ctl(driver);

    if (!(ctl & layout->val))
        return false;
    if (driver->stopping || !driver->event || dis_is_set(driver))
        write_ctl(driver, ctl & ~(layout->en | layout->val));
    else
        take_sample(driver, ctl, interrupted_kernel);
    return true;
}

bool ibs_driver_handle_nmi(struct ibs_driver *driver, bool interrupted_kernel)
{
    bool claimed;

    driver->in_nmi = true;
    if (has_ctl2(driver))
        claimed = handle_with_ctl2(driver, interrupted_kernel);
    else
        claimed = handle_without_ctl2(driver, interrupted_kernel);
    driver->in_nmi = false;
    return claimed;
}
