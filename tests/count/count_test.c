#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <pmuscope/count.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "pmu/refusal.h"
#include "support/unit.h"

static struct pmuscope_counters *counters;

static void open_counters(void)
{
    if (perf_events_are_forbidden())
        skip_because("perf events are forbidden here");
    assert_ok(pmuscope_counters_open("page-faults:u,task-clock", &counters));
}

static int close_counters(void **state)
{
    pmuscope_counters_close(TAKE(counters));
    return 0;
}

/* No sanitizer watches the stores, since its shadow memory would add faults. */
__attribute__((no_sanitize("address", "thread"))) static void touch(size_t pages)
{
    size_t page_size = (size_t)getpagesize(), size = pages * page_size;
    volatile char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page_size)
        memory[at] = 1;
    munmap((void *)memory, size);
}

static bool counts_own_faults(size_t pages)
{
    struct pmuscope_count before[2], after[2];
    bool read = succeeded(pmuscope_counters_read(counters, before, 2));
    touch(pages);
    if (!read || !succeeded(pmuscope_counters_read(counters, after, 2)))
        return false;
    double extra = pmuscope_count_between(&before[0], &after[0]) - (double)pages;
    return extra >= 0 && extra < 100 && pmuscope_count_between(&before[1], &after[1]) > 0;
}

static void *count_in_thread(void *pages)
{
    return counts_own_faults((size_t)pages) ? pages : NULL;
}

static size_t open_files(void)
{
    size_t count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void a_region_gets_its_own_events(void **state)
{
    open_counters();
    assert_int_equal(pmuscope_counters_size(counters), 2);
    assert_string_equal(pmuscope_counters_name(counters, 0), "page-faults:u");
    assert_null(pmuscope_counters_name(counters, 2));
    assert_true(counts_own_faults(300));
    assert_false(pmuscope_counters_read_was_direct(counters));
    assert_fails(pmuscope_counters_read(counters, (struct pmuscope_count[1]){0}, 1), "room for 1");
}

static void each_thread_counts_itself(void **state)
{
    open_counters();
    pthread_t threads[6];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, count_in_thread, (void *)(200 * (i + 1)));
    assert_true(counts_own_faults(10));
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
}

static void ended_threads_do_not_pile_up_files(void **state)
{
    size_t before = open_files();
    open_counters();
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, count_in_thread, (void *)1);
        pthread_join(thread, NULL);
    }
    assert_in_range(open_files(), before, before + 40);
    close_counters(NULL);
    assert_int_equal(open_files(), before);
}

/* The child does as a daemon does, and has other files where its parent's events were. */
static bool child_counts_itself(const struct pmuscope_count *parents, int first_event_fd)
{
    dup2(STDIN_FILENO, first_event_fd);
    struct pmuscope_count own[2];
    return counts_own_faults(400) && succeeded(pmuscope_counters_read(counters, own, 2)) &&
           isnan(pmuscope_count_between(parents, own)) && fcntl(first_event_fd, F_GETFD) == 0;
}

static void a_forked_child_counts_itself(void **state)
{
    int next_fd = dup(STDIN_FILENO);
    close(next_fd);
    open_counters();
    struct pmuscope_count counts[2];
    assert_ok(pmuscope_counters_read(counters, counts, 2));
    pid_t child = fork();
    if (!child)
        _exit(!child_counts_itself(counts, next_fd));
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    assert_true(counts_own_faults(50));
}

static void multiplexing_is_scaled_and_not_counted_is_not_zero(void **state)
{
    const struct pmuscope_count before = {100, 1000, 500, 1};
    assert_true(pmuscope_count_between(&before, &(struct pmuscope_count){130, 1400, 600, 1}) ==
                120);
    assert_true(
        isnan(pmuscope_count_between(&before, &(struct pmuscope_count){100, 1400, 500, 1})));
}

static void a_failed_open_leaves_nothing(void **state)
{
    size_t before = open_files();
    assert_fails(pmuscope_counters_open("task-clok", &counters), "'task-clock'?");
    assert_fails(pmuscope_counters_open("task-clock,software/config=999/", &counters),
                 "cannot open");
    assert_null(counters);
    assert_int_equal(open_files(), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_region_gets_its_own_events, close_counters),
        cmocka_unit_test_teardown(each_thread_counts_itself, close_counters),
        cmocka_unit_test_teardown(ended_threads_do_not_pile_up_files, close_counters),
        cmocka_unit_test_teardown(a_forked_child_counts_itself, close_counters),
        cmocka_unit_test(multiplexing_is_scaled_and_not_counted_is_not_zero),
        cmocka_unit_test(a_failed_open_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
