#include "gpu/ticker.h"

#include <sys/syscall.h>

#include "base/now.h"
#include "base/parallel.h"

#define SHORTEST_SLICE_NS (100 * NS_PER_US)

/* The first version of the kernel's struct sched_attr, which older C libraries lack. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

/*
 * Since Linux 6.12 a thread that asks for short slices runs as soon as it wakes, even beside a
 * workload that fills every CPU. It needs no privilege, and older kernels ignore it.
 */
static void ask_for_short_slices(void)
{
    struct scheduling scheduling = {0};
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) == 0 &&
        scheduling.policy == SCHED_OTHER) {
        scheduling.runtime = SHORTEST_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &scheduling, 0);
    }
}

static void sleep_until(struct ticker *ticker, uint64_t due_ns)
{
    struct timespec due = timespec_from_ns(due_ns);
    while (ticker->running &&
           pthread_cond_clockwait(&ticker->wake, &ticker->lock, CLOCK_MONOTONIC, &due) == 0)
        ;
}

static void *run(void *context)
{
    struct ticker *ticker = context;
    ask_for_short_slices();
    TICKER_HOLD(ticker);
    for (uint64_t due_ns = now_ns(CLOCK_MONOTONIC); ticker->running;) {
        uint64_t period_ns = ticker->tick(ticker->context);
        uint64_t missed = (now_ns(CLOCK_MONOTONIC) - due_ns) / period_ns;
        due_ns += (missed + 1) * period_ns;
        sleep_until(ticker, due_ns);
    }
    return NULL;
}

struct pmuscope_error *ticker_start(struct ticker *ticker, ticker_function *tick, void *context)
{
    TICKER_HOLD(ticker);
    if (ticker->running)
        return NULL;
    ticker->tick = tick;
    ticker->context = context;
    TRY(parallel_start_thread(run, ticker, &ticker->thread));
    ticker->running = true;
    return NULL;
}

static bool ask_to_stop(struct ticker *ticker)
{
    TICKER_HOLD(ticker);
    bool was_running = ticker->running;
    ticker->running = false;
    pthread_cond_signal(&ticker->wake);
    return was_running;
}

void ticker_stop(struct ticker *ticker)
{
    if (ask_to_stop(ticker))
        pthread_join(ticker->thread, NULL);
}
