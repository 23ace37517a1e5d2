/* Prints the nanoseconds that a marker takes, and those that clock_gettime takes. */
#include <pmuscope/mark.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 41,
    /* Few enough for the ring, which is emptied in the pauses: a dropped marker would be cheaper.
     */
    CALLS = 8000,
    PAUSE_US = 50000,
};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values)
{
    qsort(values, ROUNDS, sizeof(*values), compare);
    return values[ROUNDS / 2];
}

int main(void)
{
    double markers[ROUNDS], clocks[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        usleep(PAUSE_US);
        struct timespec unused;
        double start = now_ns();
        for (int i = 0; i < CALLS; i += 2) {
            clock_gettime(CLOCK_MONOTONIC, &unused);
            clock_gettime(CLOCK_MONOTONIC, &unused);
        }
        double middle = now_ns();
        for (int i = 0; i < CALLS; i += 2) {
            pmuscope_mark_begin("parse request");
            pmuscope_mark_end();
        }
        markers[round] = (now_ns() - middle) / CALLS;
        clocks[round] = (middle - start) / CALLS;
    }
    printf("%f %f\n", median(markers), median(clocks));
    return 0;
}
