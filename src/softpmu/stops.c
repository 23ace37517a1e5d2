/* What is done with a thread at each kind of ptrace stop. */
#include <sys/ptrace.h>

#include "base/now.h"
#include "softpmu/memory.h"
#include "softpmu/tracer.h"

enum {
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    /* A new name or signal handler is noticed within this many of a timer's stops. */
    STOPS_PER_REVIEW = 16,
    /* A thread that has run for less than this part of a period was mostly waiting for a CPU. */
    LEAST_PART_OF_PERIOD = 8,
    /* After more than this it was the sampler that waited, and one place must not get it all. */
    MOST_PERIODS = 3,
    PENDING_SIGNALS_SEARCHED = 64,
};

static void resume(struct tracer *tracer, struct tracee *tracee, long signal)
{
    ptrace(tracee->call.is_watched ? PTRACE_SYSCALL : PTRACE_CONT, tracee->tid, 0, signal);
    if (tracee->call.deadline)
        pacing_wake_at(tracer, tracee->call.deadline);
}

/* An interrupted thread's sample stands for the CPU time that it has used since its last. */
static bool weigh(struct tracer *tracer, struct tracee *tracee, bool is_in_call, uint64_t *period)
{
    uint64_t run_time, before = tracee->run_time_at_sample;
    if (!proc_read_run_time(tracee->tid, &run_time))
        return true;
    if (before && run_time - before < *period / LEAST_PART_OF_PERIOD)
        return false;
    uint64_t used = run_time - (before ?: tracee->run_time_at_exec);
    /* Threads give up the CPU in system calls far more often than their time there accounts for. */
    uint64_t waited = now_ns(CLOCK_MONOTONIC) - tracee->interrupted_at;
    if (is_in_call && waited > MAX(used, PROMPT_STOP))
        return false;
    uint64_t weight = MIN(used, before ? *period * MOST_PERIODS : *period);
    tracer->totals.missed += before ? (used - weight) / *period : 0;
    *period = weight;
    tracee->run_time_at_sample = run_time;
    return true;
}

/* The thread waits for all that comes before `resume`. */
static void sample_and_resume(struct tracer *tracer, struct tracee *tracee,
                              const struct stopped_thread *thread, bool by_timer)
{
    const struct softpmu_options *options = &tracer->options;
    struct softpmu_sample sample = {.pid = (uint32_t)tracee->pid,
                                    .cpu = tracee->stat.cpu,
                                    .period = options->period_ns,
                                    .thread = thread,
                                    .run = {.types = options->branch_types,
                                            .depth = options->branch_depth,
                                            .branches = tracer->branches,
                                            .pid = (uint32_t)tracee->pid,
                                            .end = RUN_SYSTEM_CALL},
                                    .stack = tracer->stack};
    bool runs_ahead = options->branch_depth && !call_will_restart(thread);
    if (runs_ahead) {
        sample.run.fixed_code =
            options->client.list_fixed_code(options->client.context, sample.pid);
        interpreter_run(tracer->interpreter, thread, &sample.run);
    }
    if (options->stack_size)
        sample.stack_size =
            remote_read(tracee->tid, thread->sp, tracer->stack, options->stack_size);
    tracer_check(tracer, options->client.inspect_sample(options->client.context, &sample));
    timer_acknowledge(&tracee->timer, &sample.cpu);
    resume(tracer, tracee, 0);

    if (!by_timer && !weigh(tracer, tracee, thread->call >= 0, &sample.period))
        return;
    if (runs_ahead)
        interpreter_confirm(tracer->interpreter, &sample.run);
    if (by_timer && ++tracee->timer_stops % STOPS_PER_REVIEW == 0)
        pacing_review_timer(tracer, tracee);
    tracer->totals.runs[sample.run.end]++;
    tracer_check(tracer, options->client.add_sample(options->client.context, &sample));
}

static bool holds_timer_signal(const struct tracee *tracee)
{
    siginfo_t pending[PENDING_SIGNALS_SEARCHED];
    struct __ptrace_peeksiginfo_args range = {.nr = COUNT_OF(pending)};
    for (long i = ptrace(PTRACE_PEEKSIGINFO, tracee->tid, &range, pending); i-- > 0;)
        if (timer_sent(&tracee->timer, &pending[i]))
            return true;
    return false;
}

/* Unblocks the signal until the next stop, which comes before the program runs again. */
static void take_back_timer_signal(struct tracee *tracee)
{
    tracee->may_hold_timer_signal = holds_timer_signal(tracee);
    if (!tracee->may_hold_timer_signal ||
        ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof(uint64_t), &tracee->own_mask) < 0)
        return;
    uint64_t mask = tracee->own_mask & ~signal_bit(TIMER_SIGNAL);
    tracee->has_borrowed_mask = ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof(mask), &mask) == 0;
}

static void handle_interrupt(struct tracer *tracer, struct tracee *tracee,
                             struct stopped_thread *thread, bool was_asked_for)
{
    call_repair(&tracee->call, thread);
    if (was_asked_for)
        call_repeat_short_read(&tracee->call, thread);
    if (tracee->may_hold_timer_signal) {
        take_back_timer_signal(tracee);
        resume(tracer, tracee, 0);
    } else if (was_asked_for) {
        sample_and_resume(tracer, tracee, thread, false);
    } else {
        resume(tracer, tracee, 0);
    }
}

static void handle_signal(struct tracer *tracer, struct tracee *tracee,
                          struct stopped_thread *thread, int signal)
{
    siginfo_t info;
    call_repair(&tracee->call, thread);
    if (signal == TIMER_SIGNAL && ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &info) == 0 &&
        timer_sent(&tracee->timer, &info)) {
        tracee->may_hold_timer_signal = false;
        sample_and_resume(tracer, tracee, thread, true);
        return;
    }
    /* The program has a use for the signal, and two that are pending at once become one. */
    if (signal == TIMER_SIGNAL)
        pacing_give_up_timer(tracer, tracee);
    resume(tracer, tracee, signal);
}

void stop_handle(struct tracer *tracer, struct tracee *tracee, int status)
{
    int event = status >> 8, signal = status & 0xff;
    if (tracee->has_borrowed_mask)
        ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof(uint64_t), &tracee->own_mask);
    /* Any stop takes the place of an interrupt. */
    bool was_interrupted = tracee->is_interrupted;
    tracee->has_borrowed_mask = tracee->is_interrupted = false;
    if (event == PTRACE_EVENT_EXEC)
        tracee_note_exec(tracer, tracee);

    struct stopped_thread thread;
    if (!stopped_thread_read(tracee->tid, &thread))
        return;
    if (!thread.is_native) {
        notes_add(tracer->options.notes, "the software sampler leaves out 32-bit programs");
        ptrace(PTRACE_DETACH, tracee->tid, 0, event ? 0L : signal);
        tracee_forget(tracer, tracee);
    } else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
        call_note_job_stop(&tracee->call, &thread);
        ptrace(PTRACE_LISTEN, tracee->tid, 0, 0);
    } else if (event == PTRACE_EVENT_STOP) {
        handle_interrupt(tracer, tracee, &thread, was_interrupted);
    } else if (event) {
        resume(tracer, tracee, 0);
    } else if (signal == SYSTEM_CALL_STOP) {
        call_follow(&tracee->call, &thread);
        resume(tracer, tracee, 0);
    } else {
        handle_signal(tracer, tracee, &thread, signal);
    }
}
