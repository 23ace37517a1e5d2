/*
 * Numbers distinct byte strings 0, 1, 2... and keeps one copy of each. It serves for names, and for
 * struct keys that have no padding. A zeroed table is empty.
 */
#pragma once

#include "base/arena.h"
#include "base/hash_map.h"
#include "base/vector.h"

struct interned {
    const void *bytes; /* followed by a NUL, aligned to 8, and never moved */
    size_t size;
};

struct intern_table {
    VECTOR(struct interned) values;
    struct hash_map id_by_hash;
    struct arena arena;
};

MUST_CHECK struct pmuscope_error *intern(struct intern_table *table, const void *bytes, size_t size,
                                         uint32_t *id);

/* The table's own copy of the text, so that equal texts are equal pointers. */
MUST_CHECK struct pmuscope_error *intern_text(struct intern_table *table, const char *text,
                                              const char **copy);

bool intern_find(const struct intern_table *table, const void *bytes, size_t size, uint32_t *id);

static inline const void *intern_value(const struct intern_table *table, uint32_t id)
{
    return table->values.items[id].bytes;
}

void intern_table_free(struct intern_table *table);
