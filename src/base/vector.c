#include "base/vector.h"

#include <string.h>

struct pmuscope_error *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    enum {
        SMALLEST_CAPACITY = 4
    };
    size_t grown = MAX(MAX(wanted, 2 * *capacity), SMALLEST_CAPACITY);
    void *moved;
    memcpy(&moved, items, sizeof(moved));
    TRY_ALLOC(moved = reallocarray(moved, grown, item_size));
    memcpy(items, &moved, sizeof(moved));
    *capacity = grown;
    return NULL;
}

struct pmuscope_error *vector_resize(void *items, size_t *count, size_t *capacity, size_t wanted,
                                     size_t item_size)
{
    if (wanted > *capacity)
        TRY(vector_grow(items, capacity, wanted, item_size));
    if (wanted > *count) {
        char *bytes;
        memcpy(&bytes, items, sizeof(bytes));
        memset(bytes + *count * item_size, 0, (wanted - *count) * item_size);
    }
    *count = wanted;
    return NULL;
}
