#include "softpmu/calls.h"

#include <linux/major.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/now.h"
#include "softpmu/memory.h"

/* Results that the kernel acts on when the thread leaves it, and never shows to a program. */
enum {
    RESTART_FIRST = -516,
    RESTART_UNLESS_HANDLED = -514,
    RESTART_ALWAYS = -513,
    RESTART_LAST = -512,
};

enum timeout_kind {
    TIMEOUT_UNKNOWN,
    TIMEOUT_MILLISECONDS,
    TIMEOUT_TIMESPEC
};

/* Calls that have done nothing when they fail with EINTR. */
static const struct restartable {
    long number;
    enum timeout_kind timeout;
    unsigned timeout_argument;
    long timeout_result;
} restartables[] = {
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, TIMEOUT_MILLISECONDS, 3, 0},
#endif
    {SYS_epoll_pwait, TIMEOUT_MILLISECONDS, 3, 0},
    {SYS_epoll_pwait2, TIMEOUT_TIMESPEC, 3, 0},
    {SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, 2, -EAGAIN},
    {SYS_semtimedop, TIMEOUT_TIMESPEC, 3, -EAGAIN},
    {SYS_io_getevents, TIMEOUT_TIMESPEC, 4, 0},
    {.number = SYS_semop},
    {.number = SYS_io_uring_enter},
    /* On a socket that has a timeout. */
    {.number = SYS_accept},
    {.number = SYS_accept4},
    {.number = SYS_connect},
    {.number = SYS_read},
    {.number = SYS_readv},
    {.number = SYS_recvfrom},
    {.number = SYS_recvmsg},
    {.number = SYS_recvmmsg},
    {.number = SYS_write},
    {.number = SYS_writev},
    {.number = SYS_sendto},
    {.number = SYS_sendmsg},
    {.number = SYS_sendmmsg},
    {.number = SYS_sendfile},
    {.number = SYS_splice},
};

static const struct restartable *find_restartable(long number)
{
    for (size_t i = 0; i < COUNT_OF(restartables); i++)
        if (restartables[i].number == number)
            return &restartables[i];
    return NULL;
}

/* When the call began is not known, so its timeout counts from the first break: never too early. */
static uint64_t find_deadline(const struct restartable *kind, const struct stopped_thread *thread)
{
    uint64_t argument = thread->arguments[kind->timeout_argument], now = now_ns(CLOCK_MONOTONIC);
    struct timespec timeout;
    if (kind->timeout == TIMEOUT_MILLISECONDS && (int)argument >= 0)
        return now + (uint32_t)argument * NS_PER_MS;
    if (kind->timeout == TIMEOUT_TIMESPEC &&
        remote_read(thread->tid, argument, &timeout, sizeof(timeout)) == sizeof(timeout) &&
        (uint64_t)timeout.tv_sec < UINT32_MAX)
        return now + (uint64_t)timeout.tv_sec * NS_PER_SECOND + (uint64_t)timeout.tv_nsec;
    return 0;
}

static bool is_watching(const struct watched_call *call, const struct stopped_thread *thread)
{
    return call->is_watched && call->number == thread->call && call->ip == thread->ip &&
           call->sp == thread->sp;
}

static struct watched_call watch(const struct stopped_thread *thread)
{
    return (struct watched_call){
        .is_watched = true, .number = thread->call, .ip = thread->ip, .sp = thread->sp};
}

void call_repair(struct watched_call *call, struct stopped_thread *thread)
{
    const struct restartable *kind =
        thread->result == -EINTR ? find_restartable(thread->call) : NULL;
    if (!kind || call->keeps_error)
        return;
    if (!is_watching(call, thread)) {
        *call = watch(thread);
        call->deadline = find_deadline(kind, thread);
        call->timeout_result = kind->timeout_result;
    }
    stopped_thread_set_result(thread, RESTART_UNLESS_HANDLED);
}

static bool is_memory_device(pid_t tid, int fd)
{
    enum {
        ZERO = 5,
        URANDOM = 9
    };
    char path[64];
    struct stat file;
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
    return stat(path, &file) == 0 && S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR &&
           minor(file.st_rdev) >= ZERO && minor(file.st_rdev) <= URANDOM;
}

/* Zeros and random bytes end early at a stop, and nothing is lost by asking for them again. */
void call_repeat_short_read(struct watched_call *call, struct stopped_thread *thread)
{
    bool is_read = thread->call == SYS_read;
    if ((!is_read && thread->call != SYS_getrandom) || thread->result <= 0 ||
        (uint64_t)thread->result >= thread->arguments[is_read ? 2 : 1] ||
        (is_read && !is_memory_device(thread->tid, (int)thread->arguments[0])))
        return;
    *call = watch(thread);
    stopped_thread_set_result(thread, RESTART_ALWAYS);
}

void call_note_job_stop(struct watched_call *call, struct stopped_thread *thread)
{
    if (is_watching(call, thread) && thread->result == RESTART_UNLESS_HANDLED)
        stopped_thread_set_result(thread, -EINTR);
    if (thread->call >= 0 && thread->result == -EINTR)
        *call = (struct watched_call){.is_watched = true, .keeps_error = true, .number = -1};
}

void call_follow(struct watched_call *call, struct stopped_thread *thread)
{
    bool is_entry = thread->result == -ENOSYS, is_broken = thread->result == -EINTR;
    bool is_due = call->deadline && now_ns(CLOCK_MONOTONIC) >= call->deadline;
    if (is_watching(call, thread) && (is_entry || (is_broken && !is_due)))
        return;
    if (is_watching(call, thread) && is_broken)
        stopped_thread_set_result(thread, call->timeout_result);
    *call = (struct watched_call){0};
}

bool call_will_restart(const struct stopped_thread *thread)
{
    return thread->call >= 0 && thread->result >= RESTART_FIRST && thread->result <= RESTART_LAST;
}
