/* spin MS: uses that much CPU time. The functions and the table give streams something to name. */
#include <stdlib.h>
#include <time.h>

volatile long table[64];

__attribute__((noipa)) void first(void)
{
    for (int i = 0; i < 64; i++)
        table[i] += table[63 - i] * 3;
}

__attribute__((noipa)) void second(void)
{
    for (int i = 0; i < 64; i++)
        table[i] ^= table[63 - i] / 5;
}

int main(int argc, char **argv)
{
    clock_t end = clock() + strtol(argv[argc - 1], NULL, 10) * (CLOCKS_PER_SEC / 1000);

    while (clock() < end) {
        for (int i = 0; i < 1000; i++) {
            first();
            second();
        }
    }
    return 0;
}
