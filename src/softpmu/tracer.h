/* The state of the sampler's thread, which its parts share. */
#pragma once

#include <stdatomic.h>

#include "softpmu/calls.h"
#include "softpmu/proc.h"
#include "softpmu/softpmu.h"
#include "softpmu/timer.h"

/* A thread that is on a CPU stops within this time of a signal or an interrupt. */
#define PROMPT_STOP (200 * NS_PER_US)

/* A thread is stopped by its timer where that is safe. Otherwise it is polled and interrupted. */
struct tracee {
    pid_t pid, tid;
    bool awaits_exec;
    struct thread_stat stat; /* as last read */

    struct timer timer;
    uint64_t no_timer_before;
    unsigned timer_stops;
    bool may_hold_timer_signal; /* it came while it was blocked */
    bool has_borrowed_mask;
    uint64_t own_mask;

    bool is_interrupted; /* and has not stopped yet */
    uint64_t interrupted_at, next_poll;
    unsigned idle_polls;
    uint64_t run_time_at_exec, run_time_at_sample;

    struct watched_call call;
};

struct tracer {
    struct softpmu_options options;
    atomic_bool is_enabled;
    bool is_ending;
    struct pmuscope_error *error;
    struct softpmu_totals totals;

    VECTOR(struct tracee *) tracees; /* by tid */
    int epoll_fd, alarm_fd, probe_fd;
    uint64_t alarm_at; /* 0 while it is not set */
    uint64_t polls;

    struct interpreter *interpreter;
    struct taken_branch *branches;
    uint8_t *stack;
};

/* Keeps the first error, which ends the sampling. */
static inline void tracer_check(struct tracer *tracer, struct pmuscope_error *error)
{
    tracer->error = error_first(tracer->error, error);
    tracer->is_ending |= tracer->error != NULL;
}

/* tracees.c */
MUST_CHECK struct pmuscope_error *tracees_attach(struct tracer *tracer);
struct tracee *tracee_find(const struct tracer *tracer, pid_t tid);
/* For a task that the kernel has attached. NULL if it is gone. */
struct tracee *tracee_adopt(struct tracer *tracer, pid_t tid);
void tracee_note_exec(struct tracer *tracer, struct tracee *tracee);
void tracee_note_exit(struct tracer *tracer, struct tracee *tracee);
void tracee_forget(struct tracer *tracer, struct tracee *tracee);
/* Reads its state again, and reports a new name. */
bool tracee_refresh(struct tracer *tracer, struct tracee *tracee);

/* pacing.c */
void pacing_poll(struct tracer *tracer);
void pacing_poll_soon(struct tracer *tracer);
void pacing_wake_at(struct tracer *tracer, uint64_t time);
/* Closes its timer if the program could notice the signal. */
void pacing_review_timer(struct tracer *tracer, struct tracee *tracee);
void pacing_give_up_timer(struct tracer *tracer, struct tracee *tracee);
void pacing_interrupt(struct tracee *tracee);

/* stops.c: `status` is waitid's. The thread is resumed. */
void stop_handle(struct tracer *tracer, struct tracee *tracee, int status);
