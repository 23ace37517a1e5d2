/* The sampler's thread. All ptrace requests must come from it, and its end detaches everything. */
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "base/now.h"
#include "base/parallel.h"
#include "softpmu/tracer.h"

/* A thread in uninterruptible sleep may never answer an interrupt. */
#define LONGEST_FAREWELL (500 * NS_PER_MS)
#define SHORTEST_SLICE (100 * NS_PER_US)

/* Any other source of an epoll event is the number of the thread whose timer it is. */
enum wake_source {
    WAKE_ALARM = -1,
    WAKE_CHILD = -2,
    WAKE_END = -3
};

enum {
    MAX_EVENTS = 64,
    FAREWELL_POLL_MS = 1
};

struct softpmu {
    struct tracer tracer;
    int child_fd, end_fd;
    pthread_t thread;
    pid_t tid; /* 0 while there is no thread */
    sem_t attached;
    struct pmuscope_error *attach_error;
};

/*
 * Handles one stop or exit, of any thread if `tid` is 0. A stop is only looked at: collecting it
 * would drop its signal if this process were killed before it resumed the thread.
 */
static bool handle_next(struct tracer *tracer, pid_t tid)
{
    const int flags = WEXITED | WNOHANG | __WALL | __WNOTHREAD;
    siginfo_t info = {0};
    if (waitid(tid ? P_PID : P_ALL, (id_t)tid, &info, flags | WSTOPPED | WNOWAIT) < 0 ||
        !info.si_pid)
        return false;
    tid = info.si_pid;
    struct tracee *tracee = tracee_find(tracer, tid);
    if (info.si_code == CLD_TRAPPED) {
        /* A thread whose exec changed its number obeys only once that stop has been collected. */
        if (info.si_status >> 8 == PTRACE_EVENT_EXEC)
            waitid(P_PID, (id_t)tid, &(siginfo_t){0}, (flags & ~WEXITED) | WSTOPPED);
        tracee = tracee ?: tracee_adopt(tracer, tid);
        if (tracee)
            stop_handle(tracer, tracee, info.si_status);
        else
            ptrace(PTRACE_DETACH, tid, 0, 0);
        return true;
    }
    if (tracee)
        tracee_note_exit(tracer, tracee);
    if (tid == tracer->options.workload)
        tracer->is_ending = true;
    else
        waitid(P_PID, (id_t)tid, &info, flags);
    return true;
}

/* Stops may keep coming, so that taking them all would starve the alarm. */
static bool handle_some(struct tracer *tracer)
{
    for (size_t left = tracer->tracees.count + 1; left; left--)
        if (tracer->is_ending || !handle_next(tracer, 0))
            return false;
    return true;
}

/* A thread that the end of its period does not stop promptly may be blocking the signal. */
static void handle_timer(struct softpmu *sampler, pid_t tid)
{
    struct tracer *tracer = &sampler->tracer;
    const struct tracee *expected = tracee_find(tracer, tid);
    if (!expected || !timer_is_due(&expected->timer) || handle_next(tracer, tid))
        return;
    struct timespec patience = timespec_from_ns(PROMPT_STOP);
    ppoll(&(struct pollfd){.fd = sampler->child_fd, .events = POLLIN}, 1, &patience, NULL);
    if (!handle_next(tracer, tid))
        pacing_review_timer(tracer, tracee_find(tracer, tid));
}

static void trace(struct softpmu *sampler)
{
    struct tracer *tracer = &sampler->tracer;
    for (bool has_more = false; !tracer->is_ending;) {
        struct epoll_event events[MAX_EVENTS];
        int count = epoll_wait(tracer->epoll_fd, events, MAX_EVENTS, has_more ? 0 : -1);
        for (int i = 0; i < count; i++) {
            int source = (int)events[i].data.u32;
            if (source == WAKE_ALARM)
                pacing_poll(tracer);
            else if (source == WAKE_END)
                tracer->is_ending = true;
            else if (source == WAKE_CHILD)
                has_more = true;
            else
                handle_timer(sampler, source);
        }
        if (has_more) {
            struct signalfd_siginfo signal;
            (void)!read(sampler->child_fd, &signal, sizeof(signal));
            has_more = handle_some(tracer);
        }
    }
}

/* Serves every thread once, and says whether one still has something of ours coming to it. */
static bool settle_threads(struct tracer *tracer)
{
    bool is_unsettled = false;
    for (size_t i = tracer->tracees.count; i-- > 0;)
        if (i < tracer->tracees.count)
            handle_next(tracer, tracer->tracees.items[i]->tid);
    VECTOR_FOR_EACH(each, &tracer->tracees) {
        struct tracee *tracee = *each;
        if (tracee->may_hold_timer_signal && !tracee->is_interrupted && !tracee->call.is_watched)
            pacing_interrupt(tracee);
        is_unsettled |=
            tracee->has_borrowed_mask ||
            (tracee->is_interrupted && tracee_refresh(tracer, tracee) && !tracee->stat.is_dead);
    }
    return is_unsettled;
}

static void leave_threads(struct tracer *tracer)
{
    VECTOR_FOR_EACH(each, &tracer->tracees) {
        pacing_review_timer(tracer, *each);
        timer_close(&(*each)->timer);
    }
    uint64_t deadline = now_ns(CLOCK_MONOTONIC) + LONGEST_FAREWELL;
    while (settle_threads(tracer) && now_ns(CLOCK_MONOTONIC) < deadline)
        poll(NULL, 0, FAREWELL_POLL_MS);
    while (tracer->tracees.count)
        tracee_forget(tracer, *VECTOR_LAST(&tracer->tracees));
}

/* From Linux 6.12, asking for short time slices lets a thread run as soon as it wakes. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } scheduling;
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) < 0 ||
        scheduling.policy != SCHED_OTHER)
        return;
    scheduling.slice = SHORTEST_SLICE;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

static void *run_thread(void *context)
{
    struct softpmu *sampler = context;
    sampler->tid = gettid();
    ask_for_short_slices();
    sampler->attach_error = tracees_attach(&sampler->tracer);
    sampler->tracer.is_ending = sampler->attach_error != NULL;
    sem_post(&sampler->attached);
    trace(sampler);
    leave_threads(&sampler->tracer);
    return NULL;
}

static sigset_t child_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

static struct pmuscope_error *watch(struct tracer *tracer, int fd, enum wake_source source)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.u32 = (uint32_t)source};
    if (fd < 0 || epoll_ctl(tracer->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0)
        return error_from_errno("cannot set up the software sampler");
    return NULL;
}

struct pmuscope_error *softpmu_create(const struct softpmu_options *options,
                                      struct softpmu **sampler)
{
    CLEANUP(softpmu_cleanup) struct softpmu *created = calloc(1, sizeof(*created));
    TRY_ALLOC(created);
    struct tracer *tracer = &created->tracer;
    sigset_t signals = child_signal();
    tracer->options = *options;
    tracer->probe_fd = timer_probe();
    tracer->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    tracer->alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    created->child_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    created->end_fd = eventfd(0, EFD_CLOEXEC);
    sem_init(&created->attached, 0, 0);
    TRY(watch(tracer, tracer->alarm_fd, WAKE_ALARM));
    TRY(watch(tracer, created->child_fd, WAKE_CHILD));
    TRY(watch(tracer, created->end_fd, WAKE_END));
    TRY(interpreter_create(&tracer->interpreter));
    TRY_ALLOC(tracer->branches = calloc(options->branch_depth + 1, sizeof(*tracer->branches)));
    TRY_ALLOC(tracer->stack = malloc(options->stack_size + 1));
    *sampler = TAKE(created);
    return NULL;
}

static void end_thread(struct softpmu *sampler)
{
    if (!sampler->tid)
        return;
    eventfd_write(sampler->end_fd, 1);
    pthread_join(sampler->thread, NULL);
    /* The kernel detaches a little after the join. Until then our caller's wait could see a stop.
     */
    while (tgkill(getpid(), sampler->tid, 0) == 0)
        sched_yield();
    sampler->tid = 0;
}

void softpmu_destroy(struct softpmu *sampler)
{
    if (!sampler)
        return;
    struct tracer *tracer = &sampler->tracer;
    end_thread(sampler);
    const int fds[] = {tracer->probe_fd, tracer->epoll_fd, tracer->alarm_fd, sampler->child_fd,
                       sampler->end_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        close_indirect(&fds[i]);
    sem_destroy(&sampler->attached);
    pmuscope_error_free(tracer->error);
    interpreter_destroy(tracer->interpreter);
    VECTOR_FREE(&tracer->tracees);
    free(tracer->branches);
    free(tracer->stack);
    free(sampler);
}

struct pmuscope_error *softpmu_start(struct softpmu *sampler)
{
    sigset_t signals = child_signal();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    TRY(parallel_start_thread(run_thread, sampler, &sampler->thread));
    TEMP_FAILURE_RETRY(sem_wait(&sampler->attached));
    if (sampler->attach_error)
        end_thread(sampler);
    return TAKE(sampler->attach_error);
}

void softpmu_enable(struct softpmu *sampler)
{
    atomic_store(&sampler->tracer.is_enabled, true);
}

struct pmuscope_error *softpmu_stop(struct softpmu *sampler, struct softpmu_totals *totals)
{
    end_thread(sampler);
    *totals = sampler->tracer.totals;
    return TAKE(sampler->tracer.error);
}
