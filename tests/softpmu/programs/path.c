/*
 * A mix of what programs do, with the same instructions in every round. The argument is a letter,
 * which takes no branch to read: a for 3 rounds, and twice as many for each later one.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KEPT __attribute__((noipa))

static __thread uint64_t state;
static volatile uint64_t sink;
static uint8_t *generated;

static uint64_t draw(void)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return state >> 33;
}

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

KEPT static void sort_words(void)
{
    static char words[6][48];
    for (size_t i = 0; i < 6; i++)
        snprintf(words[i], sizeof(words[i]), "%*lu", (int)(draw() % 40), draw() % 1000);
    qsort(words, 6, sizeof(*words), compare);
    sink += strlen(words[3]) + (strchr(words[5], '7') != NULL) + strtoul(words[1], NULL, 10);
}

KEPT static void move_bytes(void)
{
    static uint8_t bytes[8192];
    size_t size = draw() % (draw() % 8 ? 200 : 2500);
    memset(bytes, (int)(size % 3), size);
    memmove(bytes + draw() % 4000, bytes, size);
    if (memcmp(bytes, bytes + 64, size % 64) > 0 || bytes[draw() % 300])
        sink++;
}

KEPT static void escape(void)
{
    double x = 0, y = 0, step = (double)(draw() % 100) / 200;
    for (int i = 0; i < 20 && x * x + y * y < 4; i++) {
        double next = x * x - y * y + step;
        y = 2 * x * y + step / 3;
        x = next;
    }
    sink += (uint64_t)(x * 10) % 7;
}

KEPT static void dispatch(void)
{
    for (int i = 0; i < 30; i++) {
        switch (draw() % 6) {
        case 0:
            sink += draw() / (draw() % 9 + 1);
            break;
        case 1:
            sink ^= 5;
            break;
        case 2:
            sink -= (uint64_t)__builtin_popcountl(draw());
            break;
        case 3:
            sink *= 3;
            break;
        case 4:
            sink = sink << 3;
            break;
        }
    }
}

/* Writes a jump of a new length, and runs it. */
KEPT static void rewrite_and_run(void)
{
    uint8_t distance = (uint8_t)(1 + draw() % 8);
    memset(generated, 0xc3, 16);
    generated[0] = 0xeb;
    generated[1] = distance;
    ((void (*)(void))generated)();
    sink++;
}

int main(int argc, char **argv)
{
    void (*const parts[])(void) = {sort_words, move_bytes, escape, dispatch, rewrite_and_run};
    generated = mmap((void *)0x70000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    for (long rounds = 3L << (argv[1][0] - 'a'); rounds > 0; rounds--) {
        state = 1;
        for (int i = 0; i < 10; i++)
            parts[i % 5]();
    }
    return 0;
}
