/* Times a sleep with the bare counter, and converts the readings afterwards. */
#include <inttypes.h>
#include <pmuscope/clock.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void check(struct pmuscope_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", pmuscope_error_message(error));
    pmuscope_error_free(error);
    exit(EXIT_FAILURE);
}

int main(void)
{
    struct pmuscope_clock *clock;
    check(pmuscope_clock_open(PMUSCOPE_CLOCK_SAMPLES, &clock));

    uint64_t before = pmuscope_clock_counter();
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    uint64_t after = pmuscope_clock_counter();

    check(pmuscope_clock_update(clock));
    uint64_t start = pmuscope_clock_to_time(clock, before),
             end = pmuscope_clock_to_time(clock, after);
    printf("slept from %" PRIu64 " to %" PRIu64 " ns of sample time, within %" PRIu64 " ns\n",
           start, end, pmuscope_clock_error(clock, after));
    printf("that is %" PRIu64 " ticks, or %.3f ms\n", after - before, (double)(end - start) / 1e6);
    pmuscope_clock_close(clock);
    return EXIT_SUCCESS;
}
