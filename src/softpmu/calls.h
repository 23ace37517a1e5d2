/*
 * Most blocking calls restart by themselves after a stop. A few fail with EINTR instead, and under
 * ptrace so they do for an ignored signal. Such a call is restarted here, and then watched, so that
 * it still times out. Each change is one register write, so the tracer may die at any moment.
 */
#pragma once

#include "softpmu/processor.h"

/* A zeroed one watches nothing. */
struct watched_call {
    bool is_watched;  /* the thread must be resumed with PTRACE_SYSCALL, and not be sampled */
    bool keeps_error; /* job control broke it, as it would without us */
    long number;
    uint64_t ip, sp;
    uint64_t deadline; /* on CLOCK_MONOTONIC, or 0 */
    long timeout_result;
};

/* At a signal or an interrupt. A handler that runs next still makes the call fail. */
void call_repair(struct watched_call *call, struct stopped_thread *thread);
/* At an interrupt only. */
void call_repeat_short_read(struct watched_call *call, struct stopped_thread *thread);
void call_note_job_stop(struct watched_call *call, struct stopped_thread *thread);
/* At the entry or the exit of a system call. */
void call_follow(struct watched_call *call, struct stopped_thread *thread);

/* Whether the thread goes back into a call, and not on to its next instruction. */
bool call_will_restart(const struct stopped_thread *thread);
