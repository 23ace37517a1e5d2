/* against_read EVENTS: checks the library's reads of the first event against read() around them. */
#include <pmuscope/count.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUNDS = 1000,
    MAX_EVENTS = 16,
    LOOP = 1000000
};

struct kernels_group {
    uint64_t count, enabled_ns, running_ns, values[MAX_EVENTS];
};

static struct pmuscope_counters *counters;

static struct pmuscope_count read_first(void)
{
    struct pmuscope_count counts[MAX_EVENTS];
    if (pmuscope_counters_read(counters, counts, MAX_EVENTS))
        exit(1);
    return counts[0];
}

static struct kernels_group read_by_call(int fd)
{
    struct kernels_group group;
    if (read(fd, &group, sizeof(group)) <= 0)
        exit(1);
    return group;
}

static void spin(long rounds)
{
    for (; rounds; rounds--)
        __asm__ volatile("");
}

static double count_loop(void)
{
    struct pmuscope_count before = read_first();
    spin(LOOP);
    struct pmuscope_count after = read_first();
    return pmuscope_count_between(&before, &after);
}

int main(int argc, char **argv)
{
    int leader = dup(0); /* the number that the first event will get */
    close(leader);
    struct pmuscope_error *error = pmuscope_counters_open(argv[1], &counters);
    if (error) {
        fprintf(stderr, "%s\n", pmuscope_error_message(error));
        return 1;
    }
    int direct = 0, values = 0, times = 0;
    struct kernels_group after = {0};
    for (int round = 0; round < ROUNDS; round++) {
        /* Sleeping rewrites the page, and spinning leaves it further and further behind. */
        if (round % 100 == 0)
            usleep(100);
        spin(20000);
        struct kernels_group before = read_by_call(leader);
        struct pmuscope_count count = read_first();
        after = read_by_call(leader);
        direct += pmuscope_counters_read_was_direct(counters);
        values += before.values[0] <= count.value && count.value <= after.values[0];
        times += before.enabled_ns <= count.enabled_ns && count.enabled_ns <= after.enabled_ns &&
                 before.running_ns <= count.running_ns && count.running_ns <= after.running_ns;
    }
    if (fork() == 0) {
        double loop = count_loop();
        printf("{\"direct\": %d, \"values\": %d, \"times\": %d, \"share\": %f, ", direct, values,
               times, (double)after.running_ns / after.enabled_ns);
        printf("\"child_loop\": %.0f, \"child_direct\": %d}\n", loop == loop ? loop : -1,
               pmuscope_counters_read_was_direct(counters));
    } else {
        wait(NULL);
    }
    pmuscope_counters_close(counters);
    return 0;
}
