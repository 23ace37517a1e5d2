/*
 * gaps SECONDS: reads the clock in a loop, 40 calls down, and prints the share of the time that it
 * was kept from doing so, then the CPU seconds that its parent used meanwhile.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    DEPTH = 40,
    SHORTEST_GAP_NS = 1000,
    WARM_UP_SECONDS = 1,
};

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

__attribute__((noipa)) static double share_in_gaps(int depth, double seconds)
{
    volatile char frame[128] = {0};
    if (depth)
        return share_in_gaps(depth - 1, seconds) + frame[0];
    uint64_t start = read_clock(CLOCK_MONOTONIC), last = start, lost = 0;
    while ((double)(last - start) < seconds * 1e9) {
        uint64_t now = read_clock(CLOCK_MONOTONIC);
        if (now - last >= SHORTEST_GAP_NS)
            lost += now - last;
        last = now;
    }
    return (double)lost / (double)(last - start);
}

int main(int argc, char **argv)
{
    clockid_t parent;
    if (argc != 2 || clock_getcpuclockid(getppid(), &parent) != 0)
        return 2;
    share_in_gaps(DEPTH, WARM_UP_SECONDS);
    uint64_t before = read_clock(parent);
    double share = share_in_gaps(DEPTH, strtod(argv[1], NULL));
    printf("%f %f\n", share, (double)(read_clock(parent) - before) / 1e9);
    return 0;
}
