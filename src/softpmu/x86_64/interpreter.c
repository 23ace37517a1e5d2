#ifdef __x86_64__
#include "base/hash_map.h"
#include "base/vector.h"
#include "softpmu/x86_64/cpu.h"

enum {
    MAX_INSTRUCTIONS_PER_BRANCH = 128,
    MAX_DECODED = 1 << 19,
    SMALLEST_PAGE = 4096,
};

/* All processes share the decoded instructions: each use compares the bytes with those in memory.
 */
struct interpreter {
    /* In the order of their first run, so that the next to run is mostly the next here. */
    VECTOR(struct instruction) decoded;
    struct hash_map position_by_address;
    VECTOR(size_t) unconfirmed; /* positions */
    struct address_range last_fixed;
    struct cpu cpu;
};

struct pmuscope_error *interpreter_create(struct interpreter **interpreter)
{
    TRY_ALLOC(*interpreter = calloc(1, sizeof(**interpreter)));
    return NULL;
}

static void forget_decoded(struct interpreter *interpreter)
{
    VECTOR_FREE(&interpreter->decoded);
    VECTOR_FREE(&interpreter->unconfirmed);
    hash_map_free(&interpreter->position_by_address);
    interpreter->position_by_address = (struct hash_map){0};
}

void interpreter_destroy(struct interpreter *interpreter)
{
    if (interpreter)
        forget_decoded(interpreter);
    free(interpreter);
}

/* The next page may be unmapped, so it is read only if the instruction reaches into it. */
static bool decode_next(struct cpu *cpu, struct instruction *instruction)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    const size_t sizes[] = {MIN(sizeof(bytes), SMALLEST_PAGE - cpu->ip % SMALLEST_PAGE),
                            sizeof(bytes)};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (memory_read(&cpu->memory, cpu->ip, bytes, sizes[i]) == MEMORY_KNOWN &&
            instruction_decode(cpu->ip, bytes, sizes[i], instruction))
            return true;
    return false;
}

static bool is_in_memory(struct memory *memory, const struct instruction *instruction)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    return memory_read(memory, instruction->address, bytes, instruction->length) == MEMORY_KNOWN &&
           memcmp(bytes, instruction->bytes, instruction->length) == 0;
}

static bool is_fixed(struct interpreter *interpreter, const struct fixed_code *code,
                     uint64_t address)
{
    if (address_range_compare(&address, &interpreter->last_fixed) == 0)
        return true;
    const struct address_range *range = code->count ? bsearch(&address, code->ranges, code->count,
                                                              sizeof(*range), address_range_compare)
                                                    : NULL;
    if (range)
        interpreter->last_fixed = *range;
    return range;
}

static const struct instruction *fetch_again(struct interpreter *interpreter, size_t position,
                                             const struct run *run)
{
    struct instruction *known = &interpreter->decoded.items[position];
    if (known->seen_in == run->pid && is_fixed(interpreter, &run->fixed_code, known->address) &&
        succeeded(VECTOR_PUSH(&interpreter->unconfirmed, position)))
        return known;
    if (!is_in_memory(&interpreter->cpu.memory, known) && !decode_next(&interpreter->cpu, known))
        return NULL;
    known->seen_in = run->pid;
    return known;
}

/* `position` comes in as a guess. */
static const struct instruction *fetch(struct interpreter *interpreter, size_t *position,
                                       const struct run *run)
{
    struct cpu *cpu = &interpreter->cpu;
    size_t count = interpreter->decoded.count;
    if (*position >= count || interpreter->decoded.items[*position].address != cpu->ip) {
        const struct hash_entry *entry = hash_map_find(&interpreter->position_by_address, cpu->ip);
        *position = entry ? entry->number : count;
    }
    if (*position < count)
        return fetch_again(interpreter, *position, run);

    struct instruction instruction;
    if (!decode_next(cpu, &instruction) ||
        !succeeded(VECTOR_PUSH(&interpreter->decoded, instruction)))
        return NULL;
    struct hash_entry *entry = hash_map_put(&interpreter->position_by_address, cpu->ip);
    if (entry)
        entry->number = count;
    VECTOR_LAST(&interpreter->decoded)->seen_in = run->pid;
    return VECTOR_LAST(&interpreter->decoded);
}

void interpreter_run(struct interpreter *interpreter, const struct stopped_thread *thread,
                     struct run *run)
{
    struct cpu *cpu = &interpreter->cpu;
    if (interpreter->decoded.count > MAX_DECODED)
        forget_decoded(interpreter);
    cpu_load(cpu, thread);
    run->count = interpreter->unconfirmed.count = 0;
    interpreter->last_fixed = (struct address_range){0};

    size_t budget = MAX_INSTRUCTIONS_PER_BRANCH * MAX(run->depth, 16);
    for (size_t position = SIZE_MAX; run->count < run->depth && cpu->end == RUN_FULL; position++) {
        const struct instruction *instruction = fetch(interpreter, &position, run);
        if (!instruction || !budget--) {
            cpu_end(cpu, instruction ? RUN_TOO_LONG : RUN_TRAP);
            break;
        }
        cpu_execute(cpu, instruction);
        if (cpu->branch_type != PERF_BR_UNKNOWN && cpu->end == RUN_FULL &&
            (run->types >> cpu->branch_type & 1))
            run->branches[run->count++] =
                (struct taken_branch){instruction->address, cpu->ip, cpu->branch_type};
    }
    run->end = cpu->end;
}

void interpreter_confirm(struct interpreter *interpreter, struct run *run)
{
    VECTOR_FOR_EACH(position, &interpreter->unconfirmed) {
        struct instruction *instruction = &interpreter->decoded.items[*position];
        if (!is_in_memory(&interpreter->cpu.memory, instruction)) {
            instruction->seen_in = 0;
            run->count = 0;
            run->end = RUN_UNKNOWN_VALUE;
        }
    }
}
#endif
