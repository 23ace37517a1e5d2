/* scenes MILLISECONDS SCENE...: spends that much CPU time under each named function. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEPT __attribute__((noipa))

static volatile long sink;
static long milliseconds;

static long used_us(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

KEPT static void leaf(void)
{
    for (int i = 0; i < 1000; i++)
        sink++;
}

KEPT static void read_clock(void)
{
    struct timespec now;
    sink += clock_gettime(CLOCK_MONOTONIC, &now);
}

KEPT static void call_library(void)
{
    for (int i = 0; i < 100; i++)
        sink += (long)pthread_self() + atoi("");
}

/* A long round means that a guest was kept waiting by its host, which yields no samples. */
KEPT static void repeat(void (*work)(void))
{
    for (long left = milliseconds * 1000; left > 0;) {
        long began = used_us();
        for (int i = 0; i < 100; i++)
            work();
        long took = used_us() - began;
        left -= took < 2000 ? took : 2000;
    }
}

KEPT static void descend(int depth)
{
    volatile char frame[112];
    frame[0] = 0;
    if (depth > 1)
        descend(depth - 1);
    else
        repeat(leaf);
    sink += frame[0];
}

KEPT static void handler(int signal)
{
    repeat(leaf);
    sink++;
}

KEPT static void *thread_main(void *unused)
{
    repeat(leaf);
    return NULL;
}

#define SCENE(name, ...)        \
    KEPT static void name(void) \
    {                           \
        __VA_ARGS__;            \
        sink++;                 \
    }

SCENE(in_recursion, descend(200))
SCENE(past_the_copy, descend(2000))
SCENE(in_vdso, repeat(read_clock))
SCENE(in_library, repeat(call_library))
SCENE(in_signal, signal(SIGUSR1, handler), raise(SIGUSR1))
SCENE(in_thread, pthread_t id; pthread_create(&id, NULL, thread_main, NULL); pthread_join(id, NULL))

KEPT static void under_large_frame(void)
{
    volatile char large[100000];
    memset((char *)large, 0, sizeof(large));
    repeat(leaf);
    sink += large[0];
}

int main(int argc, char **argv)
{
#define PLAY(name)                   \
    if (strcmp(argv[i], #name) == 0) \
    name()
    milliseconds = atol(argv[1]);
    for (int i = 2; i < argc; i++) {
        PLAY(in_recursion);
        PLAY(past_the_copy);
        PLAY(in_vdso);
        PLAY(in_library);
        PLAY(in_signal);
        PLAY(in_thread);
        PLAY(under_large_frame);
    }
    return 0;
}
