#include "softpmu/timer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "pmu/open.h"

enum {
    RING_PAGES = 2,
    /* Timers leave this many descriptors to the rest of the process. */
    SPARE_DESCRIPTORS = 128,
};

struct timer_sample {
    struct perf_event_header header;
    uint32_t cpu, reserved;
};

static int open_event(pid_t tid, uint64_t period_ns)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof(attr),
                                   .config = PERF_COUNT_SW_TASK_CLOCK,
                                   .sample_period = period_ns,
                                   .sample_type = PERF_SAMPLE_CPU,
                                   .disabled = !period_ns,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1,
                                   .wakeup_events = 1};
    return attr_open(&attr, OPEN_TARGET(tid, -1));
}

int timer_probe(void)
{
    return open_event(0, 0);
}

bool timer_open(struct timer *timer, pid_t tid, uint64_t period_ns)
{
    AUTO_CLOSE int fd = open_event(tid, period_ns);
    struct rlimit files;
    if (fd < 0 || getrlimit(RLIMIT_NOFILE, &files) < 0 ||
        (rlim_t)fd + SPARE_DESCRIPTORS > files.rlim_cur)
        return false;
    /* A ring that is mapped read-only overwrites itself, and needs no reader. */
    void *ring = mmap(NULL, RING_PAGES * (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return false;
    *timer = (struct timer){.ring = ring, .fd = take_fd(&fd)};
    if (fcntl(timer->fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) < 0 ||
        fcntl(timer->fd, F_SETSIG, TIMER_SIGNAL) < 0 || fcntl(timer->fd, F_SETFL, O_ASYNC) < 0)
        timer_close(timer);
    return timer_is_open(timer);
}

void timer_close(struct timer *timer)
{
    if (!timer_is_open(timer))
        return;
    munmap(TAKE(timer->ring), RING_PAGES * (size_t)getpagesize());
    close(timer->fd);
}

bool timer_sent(const struct timer *timer, const siginfo_t *info)
{
    return timer->fd && info->si_signo == TIMER_SIGNAL && info->si_code == POLL_IN &&
           info->si_fd == timer->fd;
}

static uint64_t ring_head(const struct timer *timer)
{
    return __atomic_load_n(&timer->ring->data_head, __ATOMIC_ACQUIRE);
}

bool timer_is_due(const struct timer *timer)
{
    return timer_is_open(timer) && ring_head(timer) != timer->acknowledged_head;
}

void timer_acknowledge(struct timer *timer, uint32_t *cpu)
{
    if (!timer_is_open(timer))
        return;
    size_t page = (size_t)getpagesize();
    timer->acknowledged_head = ring_head(timer);
    size_t at = (timer->acknowledged_head - sizeof(struct timer_sample)) % page;
    const struct timer_sample *last = (const void *)((const char *)timer->ring + page + at);
    if (at + sizeof(*last) <= page && last->header.type == PERF_RECORD_SAMPLE)
        *cpu = last->cpu;
}
