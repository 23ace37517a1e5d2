/* The table of traced threads, and how they come and go. */
#include <sys/ptrace.h>

#include "base/file.h"
#include "base/text.h"
#include "softpmu/tracer.h"

static size_t position_of(const struct tracer *tracer, pid_t tid)
{
    size_t low = 0, high = tracer->tracees.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (tracer->tracees.items[middle]->tid < tid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct tracee *tracee_find(const struct tracer *tracer, pid_t tid)
{
    size_t at = position_of(tracer, tid);
    return at < tracer->tracees.count && tracer->tracees.items[at]->tid == tid
               ? tracer->tracees.items[at]
               : NULL;
}

static struct pmuscope_error *add(struct tracer *tracer, pid_t pid, pid_t tid)
{
    TRY(VECTOR_RESERVE(&tracer->tracees, tracer->tracees.count + 1));
    struct tracee *tracee = calloc(1, sizeof(*tracee));
    TRY_ALLOC(tracee);
    *tracee = (struct tracee){.pid = pid, .tid = tid};
    proc_read_stat(tid, &tracee->stat);

    size_t at = position_of(tracer, tid);
    struct tracee **slot = &tracer->tracees.items[at];
    memmove(slot + 1, slot, (tracer->tracees.count++ - at) * sizeof(*slot));
    *slot = tracee;
    pacing_poll_soon(tracer);
    return NULL;
}

void tracee_forget(struct tracer *tracer, struct tracee *tracee)
{
    size_t at = position_of(tracer, tracee->tid);
    struct tracee **slot = &tracer->tracees.items[at];
    memmove(slot, slot + 1, (--tracer->tracees.count - at) * sizeof(*slot));
    timer_close(&tracee->timer);
    free(tracee);
}

static void report(struct tracer *tracer, const struct tracee *tracee, enum task_change change,
                   pid_t parent)
{
    const struct softpmu_client *client = &tracer->options.client;
    struct task_record record = {.change = change,
                                 .pid = (uint32_t)tracee->pid,
                                 .tid = (uint32_t)tracee->tid,
                                 .parent_pid = (uint32_t)parent,
                                 .parent_tid = (uint32_t)parent,
                                 .name = tracee->stat.name};
    tracer_check(tracer, client->change_task(client->context, &record));
}

struct tracee *tracee_adopt(struct tracer *tracer, pid_t tid)
{
    struct thread_family family;
    if (!proc_read_family(tid, &family))
        return NULL;
    tracer_check(tracer, add(tracer, family.pid, tid));
    struct tracee *tracee = tracee_find(tracer, tid);
    if (!tracee)
        return NULL;
    pid_t parent = family.pid == tid ? family.parent : family.pid;
    const struct tracee *namesake = tracee_find(tracer, parent);
    report(tracer, tracee, TASK_FORK, parent);
    if (!namesake || !text_equal(namesake->stat.name, tracee->stat.name))
        report(tracer, tracee, TASK_RENAME, 0);
    return tracee;
}

void tracee_note_exec(struct tracer *tracer, struct tracee *tracee)
{
    /* Whichever thread called exec now has the number of the first. */
    unsigned long former = 0;
    ptrace(PTRACE_GETEVENTMSG, tracee->tid, 0, &former);
    struct tracee *caller = tracee_find(tracer, (pid_t)former);
    if (caller && caller != tracee)
        tracee_note_exit(tracer, caller);

    timer_close(&tracee->timer);
    *tracee = (struct tracee){.pid = tracee->pid,
                              .tid = tracee->tid,
                              .timer = tracee->timer,
                              .may_hold_timer_signal = tracee->may_hold_timer_signal};
    proc_read_stat(tracee->tid, &tracee->stat);
    proc_read_run_time(tracee->tid, &tracee->run_time_at_exec);
    report(tracer, tracee, TASK_EXEC, 0);
    pacing_poll_soon(tracer);
}

void tracee_note_exit(struct tracer *tracer, struct tracee *tracee)
{
    report(tracer, tracee, TASK_EXIT, tracee->pid);
    tracee_forget(tracer, tracee);
}

bool tracee_refresh(struct tracer *tracer, struct tracee *tracee)
{
    struct thread_stat stat;
    if (!proc_read_stat(tracee->tid, &stat))
        return false;
    bool is_renamed = !text_equal(stat.name, tracee->stat.name);
    tracee->stat = stat;
    if (is_renamed)
        report(tracer, tracee, TASK_RENAME, 0);
    return true;
}

static struct pmuscope_error *explain_refused_trace(const struct tracer *tracer, pid_t tid,
                                                    const struct thread_family *family, int code)
{
    enum {
        YAMA_ONLY_DESCENDANTS = 1
    };
    int64_t scope = 0;
    file_read_number(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", &scope);
    bool is_workload = tid == tracer->options.workload;
    if (family->tracer)
        return error_with_remedy(
            error_new(code, "the software sampler cannot trace %d: %d traces it already", tid,
                      family->tracer),
            "detach the debugger or tracer first");
    if (scope > YAMA_ONLY_DESCENDANTS || (scope && !is_workload))
        return error_with_remedy(
            error_new(code, "the software sampler cannot trace %d: kernel.yama.ptrace_scope is %d",
                      tid, (int)scope),
            scope == YAMA_ONLY_DESCENDANTS ? "let pmuscope start the program, or run it as root"
                                           : "run as root, or lower that setting");
    return error_with_remedy(
        error_new(code, "the software sampler cannot trace %d: %s", tid, strerror(code)),
        is_workload ? "allow the ptrace system call; in a container, add --cap-add SYS_PTRACE"
                    : "run as the process's owner or as root, where ptrace is allowed");
}

static struct pmuscope_error *attach(struct tracer *tracer, pid_t tid, bool *found_new)
{
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC;
    if (tracer->options.follows_new_tasks)
        options |= PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
    int code = ptrace(PTRACE_SEIZE, tid, 0, options) < 0 ? errno : 0;
    struct thread_family family;
    struct thread_stat stat;
    if (!proc_read_family(tid, &family))
        return tid == tracer->options.workload
                   ? error_new(ENOENT, "the software sampler needs /proc, and %d is not in it", tid)
                   : NULL;
    /* One that a traced thread has just made is traced already. */
    if (code && (family.tracer == gettid() || !proc_read_stat(tid, &stat) || stat.is_dead))
        return NULL;
    if (code)
        return explain_refused_trace(tracer, tid, &family, code);
    *found_new = true;
    return add(tracer, family.pid, tid);
}

struct pmuscope_error *tracees_attach(struct tracer *tracer)
{
    const struct softpmu_client *client = &tracer->options.client;
    for (bool found_new = true; found_new;) {
        AUTO_FREE struct id_list tids = {0};
        TRY(client->list_threads(client->context, &tids));
        found_new = false;
        VECTOR_FOR_EACH(tid, &tids)
            if (!tracee_find(tracer, *tid))
                TRY(attach(tracer, *tid, &found_new));
        found_new &= tracer->options.follows_new_tasks;
    }
    struct tracee *workload = tracee_find(tracer, tracer->options.workload);
    if (workload)
        workload->awaits_exec = true;
    return NULL;
}
