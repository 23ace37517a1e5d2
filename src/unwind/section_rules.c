#include "unwind/section_rules.h"

#include <stdatomic.h>

struct rule_range {
    uint64_t end;
    struct rule rule;
};

/* The ranges follow each other from `start`. */
struct function_rules {
    uint64_t start;
    size_t count;
    struct rule_range ranges[];
};

struct pmuscope_error *section_rules_open(struct section_rules *rules,
                                          const struct machine *machine,
                                          const struct cfi_section *section,
                                          const struct cfi_section *header)
{
    *rules = (struct section_rules){.machine = machine, .index.section = *section};
    if (!cfi_index_adopt(&rules->index, header))
        TRY(cfi_index_build(&rules->index));
    TRY_ALLOC(rules->functions = calloc(rules->index.count + 1, sizeof(*rules->functions)));
    return NULL;
}

void section_rules_free(struct section_rules *rules)
{
    for (size_t i = 0; rules->functions && i < rules->index.count; i++)
        free(rules->functions[i]);
    free(rules->functions);
    cfi_index_free(&rules->index);
}

static bool narrow(uint64_t offset, int32_t *narrowed)
{
    *narrowed = (int32_t)offset;
    return (uint64_t)*narrowed == offset;
}

static bool reduce_to_simple(const struct machine *machine, const struct cfi_function *function,
                             const struct cfi_row *row, struct rule *rule)
{
    const struct cfi_rule *fp = &row->registers[machine->fp];
    const struct cfi_rule *returns = &row->registers[function->return_register];
    *rule = (struct rule){.kind = RULE_SIMPLE,
                          .cfa_from_fp = row->cfa.base == machine->fp,
                          .saves_fp = fp->how == CFI_AT_OFFSET,
                          .returns_to_link = returns->how == CFI_SAME &&
                                             function->return_register == machine->link};
    if (function->is_signal_frame || row->cfa.how != CFI_IS_REGISTER ||
        (!rule->cfa_from_fp && row->cfa.base != machine->sp) ||
        row->registers[machine->sp].how != CFI_SAME || (!rule->saves_fp && fp->how != CFI_SAME) ||
        (!rule->returns_to_link && returns->how != CFI_AT_OFFSET) ||
        !narrow(row->cfa.offset, &rule->cfa_offset) || !narrow(fp->offset, &rule->fp_offset) ||
        !narrow(returns->offset, &rule->return_offset))
        return false;

    bool saves_pair = rule->saves_fp && returns->offset == fp->offset + sizeof(uint64_t);
    /* On arm64 the frame pointer is kept even where the CFA is told from the stack pointer. */
    rule->has_frame_record = saves_pair && (rule->cfa_from_fp ? row->cfa.offset + fp->offset == 0
                                                              : machine->link != NO_REGISTER);
    return true;
}

static struct rule reduce(const struct machine *machine, const struct cfi_function *function,
                          const struct cfi_row *row)
{
    struct rule rule;
    if (row->registers[function->return_register].how == CFI_UNDEFINED)
        return (struct rule){.kind = RULE_OUTERMOST};
    if (reduce_to_simple(machine, function, row, &rule))
        return rule;
    return (struct rule){.kind = RULE_GENERAL,
                         .is_signal_frame = function->is_signal_frame,
                         .has_frame_record = row->cfa.how == CFI_IS_EXPRESSION &&
                                             is_saved_where_it_points(row, machine->fp)};
}

static bool find_function(const struct section_rules *rules, size_t position,
                          struct cfi_function *function)
{
    return cfi_index_function(&rules->index, position, function) &&
           function->return_register < CFI_REGISTER_COUNT;
}

static struct function_rules *reduce_function(const struct section_rules *rules, size_t position)
{
    struct cfi_function function;
    if (!find_function(rules, position, &function))
        return calloc(1, sizeof(struct function_rules));

    /* Every row but the last takes at least a byte of the program. */
    size_t most = function.program.left + 1;
    struct function_rules *reduced = malloc(sizeof(*reduced) + most * sizeof(*reduced->ranges));
    if (!reduced)
        return NULL;
    *reduced = (struct function_rules){.start = function.start};
    struct cfi_rows rows;
    for (cfi_rows_begin(&rows, &function); cfi_rows_next(&rows);)
        reduced->ranges[reduced->count++] =
            (struct rule_range){rows.end, reduce(rules->machine, &function, &rows.row)};
    return realloc(reduced, sizeof(*reduced) + reduced->count * sizeof(*reduced->ranges))
               ?: reduced;
}

static const struct function_rules *function_rules_at(struct section_rules *rules, size_t position)
{
    struct function_rules *_Atomic *slot = &rules->functions[position];
    struct function_rules *published = atomic_load_explicit(slot, memory_order_acquire);
    if (published)
        return published;
    struct function_rules *reduced = reduce_function(rules, position);
    if (atomic_compare_exchange_strong(slot, &published, reduced))
        return reduced;
    free(reduced);
    return published;
}

struct rule section_rules_find(struct section_rules *rules, uint64_t address)
{
    const struct rule none = {.kind = RULE_NONE};
    size_t position = cfi_index_search(&rules->index, address);
    if (position == rules->index.count || !rules->functions)
        return none;
    const struct function_rules *function = function_rules_at(rules, position);
    if (!function || address < function->start)
        return none;

    size_t low = 0, high = function->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (function->ranges[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < function->count ? function->ranges[low].rule : none;
}

bool section_rules_find_function(const struct section_rules *rules, uint64_t address,
                                 struct cfi_function *function)
{
    return find_function(rules, cfi_index_search(&rules->index, address), function) &&
           address >= function->start && address < function->end;
}

bool section_rules_find_row(const struct section_rules *rules, uint64_t address,
                            struct found_row *found)
{
    if (!section_rules_find_function(rules, address, &found->function))
        return false;
    for (cfi_rows_begin(&found->rows, &found->function); cfi_rows_next(&found->rows);)
        if (address < found->rows.end)
            return true;
    return false;
}
