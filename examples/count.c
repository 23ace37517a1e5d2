/* Counts events around two ways of walking a matrix: count [EVENTS] */
#include <pmuscope/count.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 1024,
    MAX_EVENTS = 16
};

static volatile int matrix[SIDE][SIDE];

static void by_rows(void)
{
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            matrix[row][column] = row;
}

static void by_columns(void)
{
    for (int column = 0; column < SIDE; column++)
        for (int row = 0; row < SIDE; row++)
            matrix[row][column] = row;
}

static void check(struct pmuscope_error *error)
{
    if (!error)
        return;
    const char *remedy = pmuscope_error_remedy(error);
    fprintf(stderr, "%s\n%s\n", pmuscope_error_message(error), remedy ? remedy : "");
    pmuscope_error_free(error);
    exit(EXIT_FAILURE);
}

static void measure(struct pmuscope_counters *counters, const char *title, void (*work)(void))
{
    struct pmuscope_count before[MAX_EVENTS], after[MAX_EVENTS];
    check(pmuscope_counters_read(counters, before, MAX_EVENTS));
    work();
    check(pmuscope_counters_read(counters, after, MAX_EVENTS));

    for (size_t i = 0; i < pmuscope_counters_size(counters); i++)
        printf("%-12s %12.0f %s\n", title, pmuscope_count_between(&before[i], &after[i]),
               pmuscope_counters_name(counters, i));
}

int main(int argc, char **argv)
{
    /* These two need no PMU. With one, try "cycles,instructions,cache-misses". */
    struct pmuscope_counters *counters;
    check(pmuscope_counters_open(argc > 1 ? argv[1] : "task-clock,page-faults", &counters));
    measure(counters, "first-touch", by_rows);
    measure(counters, "rows", by_rows);
    measure(counters, "columns", by_columns);
    pmuscope_counters_close(counters);
    return EXIT_SUCCESS;
}
