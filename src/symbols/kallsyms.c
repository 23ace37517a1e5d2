#include "symbols/kallsyms.h"

#include <ctype.h>

#include "base/file.h"
#include "symbols/text_lines.h"

#define KALLSYMS_MAX_SIZE (512 * MIB)

enum {
    PAGE = 4096,
    ADDRESS_DIGITS = 16,
    TYPICAL_LINE_SIZE = 40,
};

/* 0 for the types that are not places in memory. */
static uint32_t traits_of_type(uint8_t type)
{
    uint32_t binding = type == 'W' ? SYMBOL_WEAK : isupper(type) ? SYMBOL_GLOBAL : 0;
    switch (tolower(type)) {
    case 't':
    case 'w':
        return SYMBOL_CODE | SYMBOL_UNSIZED | binding;
    case 'd':
    case 'b':
    case 'r':
        return SYMBOL_DATA | SYMBOL_UNSIZED | binding;
    default:
        return 0;
    }
}

static char type_of_traits(uint32_t traits)
{
    if (traits & SYMBOL_DATA)
        return traits & SYMBOL_GLOBAL ? 'D' : 'd';
    if (traits & SYMBOL_WEAK)
        return 'W';
    return traits & SYMBOL_GLOBAL ? 'T' : 't';
}

/* Cuts a last word in brackets off the line, and gives the table of the module that it names. */
static struct pmuscope_error *take_owner(struct kallsyms *kallsyms, struct cursor *line,
                                         struct symbol_table **table)
{
    const uint8_t *bracket =
        line->at[line->left - 1] == ']' ? memrchr(line->at, '[', line->left) : NULL;
    *table = &kallsyms->kernel;
    if (!bracket || bracket == line->at || !is_blank(bracket[-1]))
        return NULL;
    uint32_t index;
    size_t before = (size_t)(bracket - line->at);
    TRY(intern(&kallsyms->module_names, bracket, line->left - before, &index));
    TRY(VECTOR_RESIZE(&kallsyms->modules, kallsyms->module_names.values.count));
    *table = &kallsyms->modules.items[index];
    for (line->left = before; is_blank(line->at[line->left - 1]);)
        line->left--;
    return NULL;
}

static struct pmuscope_error *parse_line(struct kallsyms *kallsyms, struct cursor line)
{
    uint64_t address;
    if (!line_take_hex(&line, &address))
        return NULL;
    uint32_t traits = traits_of_type(cursor_u8(&line));
    line_skip_blanks(&line);
    if (!traits || !line.left || line.at[0] == '$')
        return NULL;
    if (!address) {
        kallsyms->hidden = true;
        return NULL;
    }
    struct symbol_table *table;
    TRY(take_owner(kallsyms, &line, &table));
    char *name = kallsyms->text + ((const char *)line.at - kallsyms->text);
    name[line.left] = '\0';
    return symbol_table_add(table, address, UINT32_MAX, traits, name);
}

/* Nothing tells where the last symbol ends, nor the last function before a module's data. */
static struct pmuscope_error *finish(struct symbol_table *table)
{
    TRY(symbol_table_finish(table));
    for (size_t i = 0; i < table->symbols.count; i++) {
        struct symbol *symbol = &table->symbols.items[i];
        if (i + 1 == table->symbols.count ||
            (symbol->traits & SYMBOL_CODE && symbol[1].traits & SYMBOL_DATA))
            symbol->size = MIN(symbol->size, (uint32_t)(2 * PAGE - symbol->start % PAGE));
    }
    return NULL;
}

struct pmuscope_error *kallsyms_parse(char *text, size_t size, struct kallsyms **kallsyms)
{
    AUTO_FREE char *owned = text;
    CLEANUP(kallsyms_cleanup) struct kallsyms *made = calloc(1, sizeof(*made));
    TRY_ALLOC(made);
    made->text = TAKE(owned);
    TRY(VECTOR_RESERVE(&made->kernel.symbols, size / TYPICAL_LINE_SIZE));
    for (struct cursor rest = cursor_over(text, size), line; text_next_line(&rest, &line);)
        TRY(parse_line(made, line));
    made->hidden &= !made->kernel.symbols.count;
    TRY(finish(&made->kernel));
    VECTOR_FOR_EACH(module, &made->modules)
        TRY(finish(module));
    *kallsyms = TAKE(made);
    return NULL;
}

struct pmuscope_error *kallsyms_read(const char *path, struct kallsyms **kallsyms)
{
    char *text;
    size_t size;
    TRY(file_read(AT_FDCWD, path, KALLSYMS_MAX_SIZE, &text, &size));
    return kallsyms_parse(text, size, kallsyms);
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    symbol_table_free(&kallsyms->kernel);
    VECTOR_FOR_EACH(module, &kallsyms->modules)
        symbol_table_free(module);
    VECTOR_FREE(&kallsyms->modules);
    intern_table_free(&kallsyms->module_names);
    free(kallsyms->text);
    free(kallsyms);
}

const struct symbol_table *kallsyms_module(const struct kallsyms *kallsyms, const char *name)
{
    uint32_t index;
    if (!kallsyms || !intern_find(&kallsyms->module_names, name, strlen(name), &index))
        return NULL;
    return &kallsyms->modules.items[index];
}

struct pmuscope_error *kallsyms_format(const struct symbol_table *table, uint64_t bias,
                                       struct blob **text)
{
    size_t size = 0;
    VECTOR_FOR_EACH(symbol, &table->symbols)
        size += ADDRESS_DIGITS + strlen(" T \n") + strlen(symbol->linkage_name);
    TRY(blob_allocate(size, text));
    char *next = (char *)(*text)->bytes;
    VECTOR_FOR_EACH(symbol, &table->symbols) {
        for (int digit = ADDRESS_DIGITS - 1; digit >= 0; digit--)
            *next++ = "0123456789abcdef"[(symbol->start + bias) >> 4 * digit & 0xf];
        *next++ = ' ';
        *next++ = type_of_traits(symbol->traits);
        *next++ = ' ';
        next = stpcpy(next, symbol->linkage_name);
        *next++ = '\n';
    }
    return NULL;
}
