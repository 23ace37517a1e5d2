/* Decides when each thread is stopped, and by which means. */
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/timerfd.h>

#include "base/hash_map.h"
#include "base/now.h"
#include "softpmu/tracer.h"

/* A program sets up its signals early, so a new thread's are judged only after it has run a little.
 */
#define SETTLING_RUN_TIME (2 * NS_PER_MS)
#define TIMER_RETRY_DELAY NS_PER_SECOND

enum {
    /* Sleeping threads are polled less often, so that about this many are read each period. */
    IDLE_POLLS_PER_PERIOD = 16,
    IDLE_POLLS_PER_SLOWDOWN = 8,
    /* With timers a polled thread is only waiting to get one, which is less urgent. */
    SLOWDOWN_WITH_TIMERS = 4,
};

void pacing_wake_at(struct tracer *tracer, uint64_t time)
{
    if (tracer->alarm_at && tracer->alarm_at <= time)
        return;
    tracer->alarm_at = time;
    struct itimerspec alarm = {.it_value = timespec_from_ns(time)};
    timerfd_settime(tracer->alarm_fd, TFD_TIMER_ABSTIME, &alarm, NULL);
}

void pacing_poll_soon(struct tracer *tracer)
{
    pacing_wake_at(tracer,
                   now_ns(CLOCK_MONOTONIC) + MIN(tracer->options.period_ns, SETTLING_RUN_TIME));
}

void pacing_interrupt(struct tracee *tracee)
{
    tracee->interrupted_at = now_ns(CLOCK_MONOTONIC);
    tracee->is_interrupted = ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0) == 0;
}

static bool could_notice_timer(const struct tracee *tracee)
{
    return (tracee->stat.blocked_signals | tracee->stat.caught_signals) & signal_bit(TIMER_SIGNAL);
}

void pacing_give_up_timer(struct tracer *tracer, struct tracee *tracee)
{
    timer_close(&tracee->timer);
    tracee->no_timer_before = now_ns(CLOCK_MONOTONIC) + TIMER_RETRY_DELAY;
    tracee->run_time_at_sample = 0;
    pacing_poll_soon(tracer);
}

void pacing_review_timer(struct tracer *tracer, struct tracee *tracee)
{
    if (!timer_is_open(&tracee->timer) || !tracee_refresh(tracer, tracee) ||
        !could_notice_timer(tracee))
        return;
    tracee->may_hold_timer_signal = true;
    if (!tracee->call.is_watched)
        pacing_interrupt(tracee);
    pacing_give_up_timer(tracer, tracee);
}

static bool start_timer(struct tracer *tracer, struct tracee *tracee)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.u32 = (uint32_t)tracee->tid};
    if (timer_open(&tracee->timer, tracee->tid, tracer->options.period_ns) &&
        epoll_ctl(tracer->epoll_fd, EPOLL_CTL_ADD, tracee->timer.fd, &event) < 0)
        timer_close(&tracee->timer);
    return timer_is_open(&tracee->timer);
}

static void sample_running_thread(struct tracer *tracer, struct tracee *tracee, uint64_t now)
{
    uint64_t run_time;
    if (tracer->probe_fd >= 0 && now >= tracee->no_timer_before) {
        if (proc_read_run_time(tracee->tid, &run_time) &&
            run_time - tracee->run_time_at_exec < SETTLING_RUN_TIME)
            return;
        if (!could_notice_timer(tracee) && start_timer(tracer, tracee))
            return;
    }
    if (could_notice_timer(tracee) || now >= tracee->no_timer_before)
        tracee->no_timer_before = now + TIMER_RETRY_DELAY;
    pacing_interrupt(tracee);
}

/* Returns how many periods may pass before the next look. */
static uint64_t poll_thread(struct tracer *tracer, struct tracee *tracee, uint64_t now)
{
    if (tracee->is_interrupted || tracee->call.is_watched || tracee->awaits_exec)
        return 1;
    if (tracee->may_hold_timer_signal) {
        pacing_interrupt(tracee);
        return 1;
    }
    /* A sleeping thread is left alone: it uses no time, and a stop would disturb its call. */
    if (atomic_load(&tracer->is_enabled) && tracee_refresh(tracer, tracee) &&
        tracee->stat.is_runnable) {
        tracee->idle_polls = 0;
        sample_running_thread(tracer, tracee, now);
        return 1;
    }
    size_t slowest = tracer->tracees.count / IDLE_POLLS_PER_PERIOD +
                     (tracer->probe_fd >= 0 ? SLOWDOWN_WITH_TIMERS : 0);
    tracee->idle_polls++;
    return 1 + MIN(tracee->idle_polls / IDLE_POLLS_PER_SLOWDOWN, slowest);
}

/* From 3/4 to 5/4 of the period, so as not to fall in step with the program. */
static uint64_t varied_period(struct tracer *tracer)
{
    uint64_t period = tracer->options.period_ns;
    return period - period / 4 + hash_u64(hash_u64(++tracer->polls)) % (period / 2 + 1);
}

void pacing_poll(struct tracer *tracer)
{
    uint64_t now = now_ns(CLOCK_MONOTONIC), step = varied_period(tracer), next = UINT64_MAX;
    /* Counting from when it was due keeps the rate; far behind, there is no catching up. */
    uint64_t tick = now - tracer->alarm_at < step / 2 ? tracer->alarm_at : now;
    tracer->alarm_at = 0;
    VECTOR_FOR_EACH(each, &tracer->tracees) {
        struct tracee *tracee = *each;
        uint64_t deadline = tracee->call.deadline;
        if (deadline && deadline <= now)
            pacing_interrupt(tracee);
        if (deadline)
            next = MIN(next, MAX(deadline, now + NS_PER_MS));
        if (timer_is_open(&tracee->timer) || tracer->is_ending)
            continue;
        if (tracee->next_poll <= tick + step / 2)
            tracee->next_poll = tick + step * poll_thread(tracer, tracee, now);
        next = MIN(next, MAX(tracee->next_poll, tick + step));
    }
    if (next != UINT64_MAX)
        pacing_wake_at(tracer, next);
}
