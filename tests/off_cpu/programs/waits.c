/* Sleeps, naps, waits for a lock and computes, and prints how long each wait really took. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline, noclone, optimize("no-optimize-sibling-calls")))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static OWN_FRAME void long_sleep(void)
{
    usleep(1200000);
}

static OWN_FRAME void short_naps(void)
{
    for (int i = 0; i < 20; i++)
        usleep(20000);
}

static OWN_FRAME void wait_for_lock(void)
{
    pthread_mutex_lock(&lock);
}

static OWN_FRAME void compute(void)
{
    for (long end = now(CLOCK_THREAD_CPUTIME_ID) + 100000000; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

#define TIMED(function)                                               \
    do {                                                              \
        long start = now(CLOCK_MONOTONIC);                            \
        function();                                                   \
        dprintf(1, #function " %ld\n", now(CLOCK_MONOTONIC) - start); \
    } while (0)

static void *contend(void *unused)
{
    TIMED(wait_for_lock);
    return NULL;
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, contend, NULL);
    TIMED(long_sleep);
    TIMED(short_naps);
    compute();
    pthread_mutex_unlock(&lock);
    return pthread_join(thread, NULL);
}
