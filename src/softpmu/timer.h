/*
 * A perf event that signals one thread after each period of its time in user mode. The tracer sees
 * the signal first and swallows it. Since it is raised only in user mode it breaks no system call,
 * and since it is ignored by default it does no harm if the tracer is gone.
 */
#pragma once

#include <signal.h>

#include "base/macros.h"

#define TIMER_SIGNAL SIGURG

/* A zeroed timer is closed. */
struct timer {
    struct perf_event_mmap_page *ring; /* makes the descriptor readable at each period's end */
    int fd;                            /* kept after closing, to know a late signal by */
    uint64_t acknowledged_head;
};

/* An idle event, or -1 if timers are forbidden. While it is open, others open much faster. */
int timer_probe(void);

bool timer_open(struct timer *timer, pid_t tid, uint64_t period_ns);
void timer_close(struct timer *timer);

static inline bool timer_is_open(const struct timer *timer)
{
    return timer->ring;
}

bool timer_sent(const struct timer *timer, const siginfo_t *info);

/* Whether a period has ended since the last timer_acknowledge. */
bool timer_is_due(const struct timer *timer);
/* Also tells where the last period ended, if that is known. */
void timer_acknowledge(struct timer *timer, uint32_t *cpu);
