/* Stands in for the kernel when it is linked, and for a module when it is not. */
static inline __attribute__((always_inline)) int step(volatile int *counter)
{
    return ++*counter;
}

int _text(volatile int *counter)
{
    return *counter;
}

int schedule(volatile int *counter)
{
    return step(counter);
}

__attribute__((cold)) int panic(volatile int *counter)
{
    return step(counter) * 3;
}
