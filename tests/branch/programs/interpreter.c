/* interpreter ROUNDS: ordinary branchy C for optimisers to work on. It prints a checksum. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

APART unsigned long collatz(unsigned long number)
{
    unsigned long steps = 0;

    for (; number > 1; steps++) {
        if (number % 2)
            number = 3 * number + 1;
        else
            number /= 2;
        __asm__ volatile("");
    }
    return steps;
}

APART unsigned long digits(unsigned long number)
{
    char text[32];

    return (unsigned long)snprintf(text, sizeof(text), "%lu", number);
}

APART unsigned long never_called(unsigned long number)
{
    return (unsigned long)printf("%lu is too large\n", number);
}

APART unsigned long step(unsigned long round, unsigned long sum)
{
    if (sum >> 60)
        return never_called(sum);
    return sum + (round % 8 ? collatz(round % 1000) : digits(sum));
}

int main(int argc, char **argv)
{
    unsigned long rounds = strtoul(argv[argc - 1], NULL, 10), sum = 0;

    for (unsigned long round = 0; round < rounds; round++)
        sum = step(round, sum);
    printf("%lu\n", sum);
    return 0;
}
