/* What the sampler needs of a processor. Only x86-64 provides it. */
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "base/error.h"
#include "perfdata/sample.h"

/* A thread in a ptrace stop. */
struct stopped_thread {
    pid_t tid;
    struct user_regs_struct registers;
    uint64_t ip, sp;
    bool is_native; /* not a 32-bit program */
    /* The system call that it is entering or leaving, or -1. */
    long call;
    uint64_t arguments[6];
    long result;
};

/* False if the thread has been killed meanwhile. */
bool stopped_thread_read(pid_t tid, struct stopped_thread *thread);
void stopped_thread_set_result(struct stopped_thread *thread, long result);

/* Writes a value for each bit of a sample_regs_user mask. */
void stopped_thread_sample_registers(const struct stopped_thread *thread, uint64_t mask,
                                     uint64_t *values);

/* Works out where a thread is about to go, and keeps the instructions that it has decoded. */
struct interpreter;

MUST_CHECK struct pmuscope_error *interpreter_create(struct interpreter **interpreter);
void interpreter_destroy(struct interpreter *interpreter);

enum run_end {
    RUN_FULL,
    RUN_SYSTEM_CALL,
    RUN_UNKNOWN_VALUE, /* a branch or a store depends on something that was not worked out */
    RUN_TRAP,          /* an instruction that faults, or whose effects are not described */
    RUN_TOO_LONG,
    RUN_END_COUNT
};

struct taken_branch {
    uint64_t from, to;
    unsigned type; /* PERF_BR_* */
};

struct address_range {
    uint64_t start, end;
};

/* For bsearch, of an address among ranges or structs that begin with one. */
static inline int address_range_compare(const void *address, const void *range)
{
    const struct address_range *in = range;
    return *(const uint64_t *)address < in->start ? -1 : *(const uint64_t *)address >= in->end;
}

/* A process's read-only mappings of files, in ascending order. It may be a little out of date. */
struct fixed_code {
    const struct address_range *ranges;
    size_t count;
};

struct run {
    uint32_t pid;
    struct fixed_code fixed_code;
    unsigned types; /* a bit for each PERF_BR_* to keep */
    size_t depth;
    struct taken_branch *branches; /* oldest first */

    size_t count;
    enum run_end end;
};

void interpreter_run(struct interpreter *interpreter, const struct stopped_thread *thread,
                     struct run *run);

/*
 * A run trusts the fixed code that it has seen before. This checks it, which can wait until the
 * thread is running again, and empties the run if it had changed.
 */
void interpreter_confirm(struct interpreter *interpreter, struct run *run);
