/* Call-frame information: its index, its programs and expressions, and steps that follow them. */
#include "unwind/step.h"

enum {
    MAX_FUNCTIONS = 8,
    ADDRESSES_TRIED = 8,
    STACK_START = 0x7000
};

/* Where a simple rule can be followed, the whole row must lead to the same caller. */
static void step_both_ways(struct section_rules *rules, uint64_t address,
                           const struct stack_copy *stack)
{
    const struct machine *machine = rules->machine;
    struct frame by_row = {0};
    for (unsigned number = 0; number <= machine->pc; number++)
        frame_set(&by_row, number, STACK_START + 8 * number % 40);
    struct frame by_rule = by_row;
    struct rule rule = section_rules_find(rules, address);
    struct found_row found;
    bool has_row = section_rules_find_row(rules, address, &found);
    if (has_row != (rule.kind != RULE_NONE))
        abort();
    if (!has_row)
        return;
    enum step outcome = step_by_row(machine, &found, stack, &by_row);
    if (rule.kind == RULE_SIMPLE && step_by_rule(machine, &rule, stack, &by_rule) == STEP_DONE &&
        (outcome != STEP_DONE || by_row.registers[machine->pc] != by_rule.registers[machine->pc] ||
         by_row.registers[machine->sp] != by_rule.registers[machine->sp]))
        abort();
}

/* The first byte chooses the processor and the kind of section; the second, the header's size. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct cursor input = cursor_over(bytes, size);
    uint8_t kind = cursor_u8(&input);
    struct cursor table = cursor_split(&input, cursor_u8(&input));
    struct cfi_section header = {.bytes = table.at, .size = table.left, .address = 0x1000};
    struct cfi_section section = {input.at, input.left, 0x1000, kind & 1};
    struct stack_copy stack = {STACK_START, bytes, size};
    CLEANUP(section_rules_free) struct section_rules rules = {0};
    if (!succeeded(section_rules_open(&rules, kind & 2 ? &unwind_arm64 : &unwind_x86_64, &section,
                                      &header)))
        return 0;
    for (size_t i = 0; i < MIN(rules.index.count, MAX_FUNCTIONS); i++) {
        struct cfi_function function;
        if (cfi_index_function(&rules.index, i, &function))
            for (uint64_t tried = 0; tried < ADDRESSES_TRIED; tried++)
                step_both_ways(&rules, function.start + tried * tried, &stack);
    }
    return 0;
}
