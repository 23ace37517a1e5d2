/* Growing arrays. A zeroed vector is empty. */
#pragma once

#include "base/error.h"

#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* For a local vector: AUTO_VECTOR(int) numbers = {0}; */
#define AUTO_VECTOR(type) AUTO_FREE VECTOR(type)

MUST_CHECK struct pmuscope_error *vector_grow(void *items, size_t *capacity, size_t wanted,
                                              size_t item_size);
MUST_CHECK struct pmuscope_error *vector_resize(void *items, size_t *count, size_t *capacity,
                                                size_t wanted, size_t item_size);

/* These take a pointer to the vector, evaluate it more than once, and give an error or NULL. */
#define VECTOR_RESERVE(vector, wanted)      \
    (LIKELY((wanted) <= (vector)->capacity) \
         ? NULL                             \
         : vector_grow(&(vector)->items, &(vector)->capacity, (wanted), sizeof(*(vector)->items)))

/* New items are zero. */
#define VECTOR_RESIZE(vector, wanted)                                              \
    vector_resize(&(vector)->items, &(vector)->count, &(vector)->capacity, wanted, \
                  sizeof(*(vector)->items))

#define VECTOR_PUSH(vector, ...)                                                      \
    ({                                                                                \
        __typeof__(*(vector)->items) item_ = (__VA_ARGS__);                           \
        struct pmuscope_error *pushed_ = VECTOR_RESERVE(vector, (vector)->count + 1); \
        if (LIKELY(!pushed_))                                                         \
            (vector)->items[(vector)->count++] = item_;                               \
        pushed_;                                                                      \
    })

#define VECTOR_LAST(vector) (&(vector)->items[(vector)->count - 1])

#define VECTOR_FOR_EACH(item, vector)                          \
    for (__typeof__(*(vector)->items) *item = (vector)->items; \
         item && item < (vector)->items + (vector)->count; item++)

#define VECTOR_SORT(vector, compare)                                                    \
    do {                                                                                \
        if ((vector)->count > 1)                                                        \
            qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare); \
    } while (0)

#define VECTOR_FREE(vector)                       \
    do {                                          \
        free((vector)->items);                    \
        (vector)->items = NULL;                   \
        (vector)->count = (vector)->capacity = 0; \
    } while (0)
