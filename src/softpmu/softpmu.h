/*
 * Sampling with no PMU: threads are stopped under ptrace, and their stacks copied or their next
 * branches worked out. See docs/software-sampler.md.
 */
#pragma once

#include "base/id_list.h"
#include "base/notes.h"
#include "perfdata/task_record.h"
#include "softpmu/processor.h"

struct softpmu;

struct softpmu_sample {
    uint32_t pid, cpu;
    uint64_t period; /* ns of the thread's CPU time */
    const struct stopped_thread *thread;
    struct run run;
    const uint8_t *stack;
    size_t stack_size;
};

/* All are called on the sampler's thread, in order. An error ends the sampling. */
struct softpmu_client {
    void *context;
    /* Adds the threads to trace. It is asked again until it names no new one. */
    struct pmuscope_error *(*list_threads)(void *context, struct id_list *tids);
    /* A fork, exec, rename or exit, with no time. */
    struct pmuscope_error *(*change_task)(void *context, const struct task_record *record);
    struct fixed_code (*list_fixed_code)(void *context, uint32_t pid);
    /* While the thread still waits: only for what cannot be done later. */
    struct pmuscope_error *(*inspect_sample)(void *context, const struct softpmu_sample *sample);
    struct pmuscope_error *(*add_sample)(void *context, const struct softpmu_sample *sample);
};

struct softpmu_options {
    uint64_t period_ns;
    size_t branch_depth;   /* 0 for no branch stacks */
    unsigned branch_types; /* a bit for each PERF_BR_* */
    size_t stack_size;     /* 0 for no stack copies */
    bool follows_new_tasks;
    /* A child of this process, or 0. It is sampled from its next exec on, and is not reaped. */
    pid_t workload;
    struct softpmu_client client;
    struct notes *notes;
};

struct softpmu_totals {
    uint64_t runs[RUN_END_COUNT];
    uint64_t missed; /* periods in which the sampler itself did not get to run */
};

MUST_CHECK struct pmuscope_error *softpmu_create(const struct softpmu_options *options,
                                                 struct softpmu **sampler);
void softpmu_destroy(struct softpmu *sampler);
DEFINE_CLEANUP(softpmu)

/*
 * Returns once the threads are traced. Stops are announced by SIGCHLD, so this blocks that signal
 * in the calling thread for good, and it must be blocked in all others and not ignored.
 */
MUST_CHECK struct pmuscope_error *softpmu_start(struct softpmu *sampler);
/* Nothing is sampled before this. */
void softpmu_enable(struct softpmu *sampler);
/* Returns once no thread is traced any more, with the error that ended the sampling, if any. */
MUST_CHECK struct pmuscope_error *softpmu_stop(struct softpmu *sampler,
                                               struct softpmu_totals *totals);
