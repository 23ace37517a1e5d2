#include "base/intern.h"

#include <string.h>

/* Values with the same hash take the following keys. Leaves *key at the first free one. */
static bool find_from(const struct intern_table *table, const void *bytes, size_t size,
                      uint64_t *key, uint32_t *id)
{
    for (const struct hash_entry *entry; (entry = hash_map_find(&table->id_by_hash, *key));
         ++*key) {
        const struct interned *value = &table->values.items[entry->number];
        if (value->size == size && (!size || memcmp(value->bytes, bytes, size) == 0)) {
            *id = (uint32_t)entry->number;
            return true;
        }
    }
    return false;
}

bool intern_find(const struct intern_table *table, const void *bytes, size_t size, uint32_t *id)
{
    uint64_t key = hash_bytes(bytes, size);
    return find_from(table, bytes, size, &key, id);
}

struct pmuscope_error *intern(struct intern_table *table, const void *bytes, size_t size,
                              uint32_t *id)
{
    uint64_t key = hash_bytes(bytes, size);
    if (find_from(table, bytes, size, &key, id))
        return NULL;
    struct interned value = {.size = size};
    struct hash_entry *entry;
    TRY_ALLOC(value.bytes = arena_copy_text(&table->arena, bytes, size));
    TRY(VECTOR_PUSH(&table->values, value));
    TRY_ALLOC(entry = hash_map_add(&table->id_by_hash, key));
    entry->number = *id = (uint32_t)(table->values.count - 1);
    return NULL;
}

struct pmuscope_error *intern_text(struct intern_table *table, const char *text, const char **copy)
{
    uint32_t id;
    TRY(intern(table, text, strlen(text), &id));
    *copy = intern_value(table, id);
    return NULL;
}

void intern_table_free(struct intern_table *table)
{
    VECTOR_FREE(&table->values);
    hash_map_free(&table->id_by_hash);
    arena_free(&table->arena);
}
