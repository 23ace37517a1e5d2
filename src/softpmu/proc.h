/* What /proc tells of a thread without stopping it. Each gives false if the thread is gone. */
#pragma once

#include <sys/types.h>

#include "base/macros.h"

enum {
    THREAD_NAME_SIZE = 16
};

struct thread_stat {
    char name[THREAD_NAME_SIZE];
    bool is_runnable, is_dead;
    uint32_t cpu;
    uint64_t blocked_signals, caught_signals; /* the first 31, as signal_bit numbers them */
};

static inline uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

bool proc_read_stat(pid_t tid, struct thread_stat *stat);

/* Its CPU time in ns, which lags by up to a scheduler tick while it runs. */
bool proc_read_run_time(pid_t tid, uint64_t *ns);

struct thread_family {
    pid_t pid, parent, tracer;
};

bool proc_read_family(pid_t tid, struct thread_family *family);
