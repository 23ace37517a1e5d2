/* Each small function starts with the access or the branch that it is named for. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define APART __attribute__((noipa))
#define LONGEST_ROUND 500
#define OWN_LINE __attribute__((aligned(64)))

long table[1 << 16] OWN_LINE;
long small[8] OWN_LINE = {1};
struct {
    long left, right;
} counters OWN_LINE;
long total OWN_LINE;
const long limits[8] OWN_LINE = {7};

static long milliseconds;

APART long chase(const long *slot)
{
    return *slot; /* chase */
}

APART long peek(const long *slot)
{
    return *slot; /* peek */
}

APART void bump_left(long *slot)
{
    ++*slot; /* bump_left */
}

APART void bump_right(long *slot)
{
    ++*slot; /* bump_right */
}

APART void add_to_total(long *slot)
{
    __atomic_fetch_add(slot, 1, __ATOMIC_RELAXED); /* add_to_total */
}

APART long decide(long value)
{
    return chase(&table[value & 1023]); /* decide */
}

static long microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *work(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (long worked = 0; worked < 1000 * milliseconds;) {
        long start = microseconds();

        for (long i = 0; i < 1000; i++) {
            decide(peek(small) + peek(limits) + i);
            *(char *)name == 'l' ? bump_left(&counters.left) : bump_right(&counters.right);
            add_to_total(&total);
        }
        /* A guest's clocks also run while the host is busy with something else. */
        long took = microseconds() - start;
        worked += took < LONGEST_ROUND ? took : LONGEST_ROUND;
    }
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t left, right;

    milliseconds = count > 1 ? atol(arguments[1]) : 100;
    pthread_create(&left, NULL, work, "left");
    pthread_create(&right, NULL, work, "right");
    pthread_join(left, NULL);
    pthread_join(right, NULL);
    return 0;
}
