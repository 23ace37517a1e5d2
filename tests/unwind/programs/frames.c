/* Passes once through every kind of frame. It stops itself first, for a tracer to step it. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile long sink;

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

KEPT static void use_library(void)
{
    char text[32];
    struct timespec now;
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof(*numbers), compare);
    snprintf(text, sizeof(text), "%d", numbers[1]);
    clock_gettime(CLOCK_MONOTONIC, &now);
    sink += strtol(text, NULL, 10) + (long)strlen(text);
}

KEPT static void touch(char *bytes)
{
    sink += *bytes = 1;
}

/* Alignment and a variable size together make the compiler describe the frame by expressions. */
KEPT static void realign(int size)
{
    char aligned[64] __attribute__((aligned(64))), varying[size];
    touch(aligned);
    touch(varying);
}

KEPT static void recurse(int depth)
{
    char local[100];
    touch(local);
    if (depth)
        recurse(depth - 1);
    else
        realign(40);
    sink++;
}

static void handle(int number)
{
    recurse(number == SIGUSR1);
    sink += getppid();
}

static void called_back(void)
{
    sink += getuid();
}

KEPT static void run_generated_code(void)
{
    /* push rbp; mov rbp, rsp; call rdi; pop rbp; ret */
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof(code));
    ((void (*)(void (*)(void)))page)(called_back);
    sink++;
}

/* A leaf with neither call-frame information nor a frame. */
void bare_leaf(void);
__asm__(".text\nbare_leaf: xor %eax, %eax\n inc %eax\n ret");

int main(void)
{
    signal(SIGUSR1, handle);
    kill(getpid(), SIGSTOP);
    use_library();
    kill(getpid(), SIGUSR1);
    recurse(12);
    run_generated_code();
    bare_leaf();
    _exit(0);
}
