/*
 * Marks the phases of a pretend server:
 *
 *     pmuscope record build/example-mark && pmuscope report --sort region
 */
#include <pmuscope/mark.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    REQUESTS = 200,
    ITEMS = 10000
};

static int compare(const void *a, const void *b)
{
    return (*(const unsigned *)a > *(const unsigned *)b) -
           (*(const unsigned *)a < *(const unsigned *)b);
}

static unsigned serve(unsigned request)
{
    static unsigned items[ITEMS];
    size_t count = request % 50 ? ITEMS / 2 : ITEMS;
    pmuscope_mark_value("items", (double)count);

    pmuscope_mark_begin("generate");
    for (size_t i = 0; i < count; i++)
        items[i] = (unsigned)rand_r(&request);
    pmuscope_mark_end();

    pmuscope_mark_begin("sort");
    qsort(items, count, sizeof(*items), compare);
    pmuscope_mark_end();
    return items[count / 2];
}

int main(void)
{
    unsigned checksum = 0;
    pmuscope_mark_instant("listening");
    for (unsigned request = 0; request < REQUESTS; request++) {
        pmuscope_mark_begin("request");
        checksum ^= serve(request);
        pmuscope_mark_end();
    }
    printf("served %d requests (%08x)\n", REQUESTS, checksum);
    return EXIT_SUCCESS;
}
