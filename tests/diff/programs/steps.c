/*
 * Three steps; -DFAST makes the middle one ten times faster. Each runs for a set CPU time, so that
 * its cost does not depend on the machine or on what shares it.
 */
#include <stdlib.h>
#include <time.h>

#ifdef FAST
#define SOLVE_MS 15
#else
#define SOLVE_MS 150
#endif

static long cpu_time_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

#define DEFINE_STEP(name, ms)                                                \
    __attribute__((noipa)) static void name(void)                            \
    {                                                                        \
        for (long end = cpu_time_ns() + (ms)*1000000L; cpu_time_ns() < end;) \
            for (volatile int i = 0; i < 200000; i++)                        \
                continue;                                                    \
    }

DEFINE_STEP(parse, 60)
DEFINE_STEP(solve, SOLVE_MS)
DEFINE_STEP(render, 40)

int main(void)
{
    parse();
    solve();
    render();
    return EXIT_SUCCESS;
}
