// SPDX-License-Identifier: MIT OR GPL-2.0
#include "lab/module/lab.h"

#include <asm/irq_regs.h>

/* An emulated interrupt costs tens of microseconds; any faster and the guest does nothing else. */
#define SHORTEST_DELAY_NS (250 * NSEC_PER_USEC)

static enum hrtimer_restart expire(struct hrtimer *hrtimer)
{
    struct lab_timer *timer = container_of(hrtimer, struct lab_timer, hrtimer);
    struct pt_regs *regs = get_irq_regs();

    if (regs)
        timer->fire(timer, regs);
    else
        lab_timer_arm(timer, 0);
    return HRTIMER_NORESTART;
}

void lab_timer_init(struct lab_timer *timer, void (*fire)(struct lab_timer *, struct pt_regs *))
{
    hrtimer_init(&timer->hrtimer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
    timer->hrtimer.function = expire;
    timer->fire = fire;
}

void lab_timer_arm(struct lab_timer *timer, u64 delay_ns)
{
    hrtimer_start(&timer->hrtimer, ns_to_ktime(max_t(u64, delay_ns, SHORTEST_DELAY_NS)),
                  HRTIMER_MODE_REL_PINNED_HARD);
}

void lab_timer_disarm(struct lab_timer *timer)
{
    hrtimer_try_to_cancel(&timer->hrtimer);
}

void lab_timer_cancel(struct lab_timer *timer)
{
    hrtimer_cancel(&timer->hrtimer);
}
