/* Spends its time in the function HOT. Builds with different names have the same layout. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifndef HOT
#define HOT first_build
#endif

__attribute__((noinline)) void HOT(void);
void HOT(void)
{
    for (volatile int i = 0; i < 1000000; i++) {
    }
}

/* Runs a copy of HOT from anonymous memory, as a just-in-time compiler would. */
static void (*generate(void))(void)
{
    const size_t size = 256;
    char path[64], *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, HOT, size);
    __builtin___clear_cache(code, code + size);
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx %zx generated function\n", (unsigned long)code, size);
    fclose(map);
    puts(path);
    return (void (*)(void))code;
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    void (*run)(void) = strcmp(mode, "jit") == 0 ? generate() : HOT;
    if (strcmp(mode, "delete") == 0)
        unlink(words[0]);
    clock_t limit = CLOCKS_PER_SEC / (*mode ? 4 : 20);
    /* A stalled virtual machine counts time in which no sample can be taken. */
    for (clock_t spent = 0; spent < limit;) {
        clock_t start = clock();
        run();
        clock_t step = clock() - start;
        spent += step < CLOCKS_PER_SEC / 200 ? step : CLOCKS_PER_SEC / 200;
    }
    return 0;
}
