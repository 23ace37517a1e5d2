/* spin N: a loop of N rounds, which on arm64 are two instructions each. */
#include <stdlib.h>

int main(int argc, char **argv)
{
    for (long left = atol(argv[1]); left; left--)
        __asm__ volatile("");
    return 0;
}
