/*
 * busy MODE MS: uses MS of CPU time in each place, and prints "ready" once it has started.
 *   alone    in first_half, then in second_half
 *   family   in a thread, a forked child and an executed one
 *   threads  in two threads, whose ids it prints
 *   deep     200 calls down, in frames of 128 bytes
 *   faults   touches MS new pages instead
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noipa))

static long amount;

static long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

NAMED static void spin(void)
{
    for (long end = cpu_ms() + amount; cpu_ms() < end;)
        for (volatile int i = 0; i < 100000; i++) {
        }
}

#define DEFINE_PLACE(name)                \
    NAMED static void *name(void *unused) \
    {                                     \
        spin();                           \
        return NULL;                      \
    }
DEFINE_PLACE(first_half)
DEFINE_PLACE(second_half)
DEFINE_PLACE(in_thread)
DEFINE_PLACE(in_child)

NAMED static void descend(int depth)
{
    volatile char frame[128];
    frame[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        spin();
    frame[1] = frame[0];
}

NAMED static void touch_pages(void)
{
    long page = getpagesize();
    char *pages =
        mmap(NULL, amount * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, amount * page, MADV_NOHUGEPAGE);
    for (long i = 0; i < amount; i++)
        pages[i * page] = 1;
}

static void *announce_then_spin(void *unused)
{
    printf("%d\n", gettid());
    return in_thread(NULL);
}

static void start_family(char **argv)
{
    if (fork() == 0)
        _exit(in_child(NULL) != NULL);
    if (fork() == 0)
        _exit(execl(argv[0], argv[0], "alone", argv[2], NULL));
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    while (wait(NULL) > 0) {
    }
}

int main(int argc, char **argv)
{
    amount = atol(argv[2]);
    setlinebuf(stdout);
    puts("ready");
    if (strcmp(argv[1], "family") == 0) {
        start_family(argv);
    } else if (strcmp(argv[1], "threads") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, announce_then_spin, NULL);
        first_half(NULL);
        pthread_join(thread, NULL);
    } else if (strcmp(argv[1], "deep") == 0) {
        descend(200);
    } else if (strcmp(argv[1], "faults") == 0) {
        touch_pages();
    } else {
        first_half(NULL);
        second_half(NULL);
    }
    return 0;
}
