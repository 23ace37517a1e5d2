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
    const clock_t longest_round = CLOCKS_PER_SEC / 100;
    clock_t left = strtol(argv[argc - 1], NULL, 10) * (CLOCKS_PER_SEC / 1000);

    while (left > 0) {
        clock_t start = clock();

        for (int i = 0; i < 1000; i++) {
            first();
            second();
        }
        /* A guest's clocks also run while the host is busy with something else. */
        clock_t took = clock() - start;
        left -= took < longest_round ? took : longest_round;
    }
    return 0;
}
