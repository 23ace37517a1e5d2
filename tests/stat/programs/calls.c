/* calls N [wait]: N getppid calls in the main thread, N in another, and N in a child. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static long count;
static pthread_barrier_t go;

static void call(void)
{
    for (long i = 0; i < count; i++)
        getppid();
}

static void *wait_then_call(void *unused)
{
    pthread_barrier_wait(&go);
    call();
    return NULL;
}

int main(int argc, char **argv)
{
    count = atol(argv[1]);
    pthread_t thread;
    pthread_barrier_init(&go, NULL, 2);
    pthread_create(&thread, NULL, wait_then_call, NULL);
    if (argc > 2) {
        dprintf(1, "ready\n");
        getchar();
    }
    wait_then_call(NULL);
    pthread_join(thread, NULL);
    if (fork() == 0)
        call();
    else
        wait(NULL);
    return 0;
}
