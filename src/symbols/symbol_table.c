#include "symbols/symbol_table.h"

#include "base/text.h"

enum {
    DIGIT_BITS = 11,
    DIGIT_VALUES = 1 << DIGIT_BITS,
    /* How many starts to look back over for a symbol that encloses smaller ones. */
    MAX_NESTED = 32,
};

static size_t digit_of(const struct symbol *symbol, unsigned shift)
{
    return symbol->start >> shift & (DIGIT_VALUES - 1);
}

static void sort_by_digit(const struct symbol *from, struct symbol *to, size_t count,
                          unsigned shift)
{
    size_t next[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[digit_of(&from[i], shift) + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        memcpy(&to[next[digit_of(&from[i], shift)]++], &from[i], sizeof(*to));
}

/* A radix sort: several times faster than qsort, and aliases keep their order. */
static struct pmuscope_error *sort_by_start(struct symbol_table *table)
{
    const struct symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count;
    uint64_t varying_bits = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying_bits |= symbols[i].start ^ symbols[0].start;
        sorted &= symbols[i - 1].start <= symbols[i].start;
    }
    if (sorted)
        return NULL;

    AUTO_FREE struct symbol *spare = reallocarray(NULL, count, sizeof(*spare));
    TRY_ALLOC(spare);
    table->symbols.capacity = count;
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if (!(varying_bits >> shift & (DIGIT_VALUES - 1)))
            continue;
        struct symbol *unsorted = table->symbols.items;
        sort_by_digit(unsorted, spare, count, shift);
        table->symbols.items = spare;
        spare = unsorted;
    }
    return NULL;
}

struct pmuscope_error *symbol_table_finish(struct symbol_table *table)
{
    struct pmuscope_error *error = sort_by_start(table);
    if (error)
        table->symbols.count = 0;
    /* Of unsized aliases only the last gets a size, which makes it the one that perf shows. */
    for (size_t i = 1; i < table->symbols.count; i++) {
        struct symbol *before = &table->symbols.items[i - 1];
        if (before->traits & SYMBOL_UNSIZED)
            before->size = (uint32_t)MIN(before->size, before[1].start - before->start);
    }
    return error;
}

static int binding_rank(const struct symbol *symbol)
{
    if (symbol->traits & SYMBOL_WEAK)
        return 0;
    return symbol->traits & SYMBOL_GLOBAL ? 2 : 1;
}

static bool is_better_alias(const struct symbol *a, const struct symbol *b)
{
    if (binding_rank(a) != binding_rank(b))
        return binding_rank(a) > binding_rank(b);
    const char *a_name = symbol_name(a), *b_name = symbol_name(b);
    size_t a_underscores = strspn(a_name, "_"), b_underscores = strspn(b_name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    return strlen(a_name) > strlen(b_name);
}

static size_t count_up_to(const struct symbol_table *table, uint64_t address)
{
    size_t low = 0, high = table->symbols.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address,
                                       enum symbol_trait trait)
{
    const struct symbol *symbols = table->symbols.items, *best = NULL;
    size_t at = count_up_to(table, address);
    for (int starts = 0; at && !best && starts < MAX_NESTED; starts++) {
        uint64_t start = symbols[at - 1].start;
        for (; at && symbols[at - 1].start == start; at--) {
            const struct symbol *alias = &symbols[at - 1];
            if (alias->traits & trait && address - start < alias->size &&
                !(best && is_better_alias(best, alias)))
                best = alias;
        }
    }
    return best;
}

const struct symbol *symbol_table_find_named(const struct symbol_table *table, const char *name)
{
    const struct symbol *found = NULL;
    VECTOR_FOR_EACH(symbol, &table->symbols) {
        if (!text_equal(symbol->linkage_name, name))
            continue;
        if (found && found->start != symbol->start)
            return NULL;
        found = symbol;
    }
    return found;
}

void symbol_table_free(struct symbol_table *table)
{
    VECTOR_FOR_EACH(symbol, &table->symbols)
        symbol_free(symbol);
    VECTOR_FREE(&table->symbols);
    arena_free(&table->names);
}
