#include <time.h>

static inline unsigned long slow(unsigned long x, unsigned long by)
{
    return x / by + 1000003; /* the hot line */
}

__attribute__((noinline)) unsigned long churn(unsigned long by)
{
    unsigned long x = 1;
    for (int i = 0; i < 1000000; i++)
        x = slow(x, by);
    return x;
}

int main(int count, char **words)
{
    volatile unsigned long sink;
    while (clock() < CLOCKS_PER_SEC / 5)
        sink = churn((unsigned long)count + 6 + !words);
    return sink == 0;
}
