/* Symbols by address. Add them, finish, and then any thread may search. A zeroed table is empty. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "symbols/symbol.h"

enum symbol_trait {
    SYMBOL_CODE = 1 << 0,
    SYMBOL_DATA = 1 << 1,
    SYMBOL_GLOBAL = 1 << 2,
    SYMBOL_WEAK = 1 << 3,
    SYMBOL_UNSIZED = 1 << 4,  /* it reaches the next symbol, and its size is only a bound */
    SYMBOL_INDIRECT = 1 << 5, /* its code chooses the function that the name stands for */
};

struct symbol_table {
    VECTOR(struct symbol) symbols;
    struct arena names; /* for those that have no other home */
};

/* The name is borrowed. */
MUST_CHECK static inline struct pmuscope_error *symbol_table_add(struct symbol_table *table,
                                                                 uint64_t start, uint64_t size,
                                                                 uint32_t traits, const char *name)
{
    return VECTOR_PUSH(&table->symbols, (struct symbol){.start = start,
                                                        .size = (uint32_t)MIN(size, UINT32_MAX),
                                                        .traits = traits,
                                                        .linkage_name = name});
}

/* Empties the table if it fails. */
MUST_CHECK struct pmuscope_error *symbol_table_finish(struct symbol_table *table);

/* The innermost symbol with that trait; among aliases, the one that perf shows. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address,
                                       enum symbol_trait trait);

/* Slow. NULL unless the name belongs to exactly one address. */
const struct symbol *symbol_table_find_named(const struct symbol_table *table, const char *name);

void symbol_table_free(struct symbol_table *table);
