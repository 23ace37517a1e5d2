#include "profile/names.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "base/text.h"

enum {
    LOCATIONS_PER_JOB = 512
};

/* What the threads find out about one location. */
struct lookup {
    const struct symbol *symbol;
    uint64_t address; /* that stands for a function without a symbol */
    const struct source_frame *sources;
    size_t source_count;
};

struct job {
    size_t start, end; /* in `order` */
    struct arena arena;
};

struct lookups {
    const struct analysis *analysis;
    const struct code_location *locations;
    struct naming naming;
    VECTOR(struct lookup) results;
    VECTOR(uint32_t) order; /* the locations, binary by binary */
    VECTOR(struct job) jobs;
};

static void lookups_free(struct lookups *lookups)
{
    VECTOR_FOR_EACH(job, &lookups->jobs)
        arena_free(&job->arena);
    VECTOR_FREE(&lookups->jobs);
    VECTOR_FREE(&lookups->order);
    VECTOR_FREE(&lookups->results);
}

const char *file_short_name(const struct binary *binary)
{
    return binary ? binary_short_name(binary) : UNKNOWN_NAME;
}

const char *function_name(const struct function *function)
{
    return function->symbol ? symbol_name(function->symbol) : function->label;
}

int function_compare(const struct function *a, const struct function *b)
{
    int order = strcmp(a->symbol ? symbol_linkage_name(a->symbol) : a->label,
                       b->symbol ? symbol_linkage_name(b->symbol) : b->label);
    return order ? order : strcmp(a->file_name, b->file_name);
}

static struct pmuscope_error *look_up(const struct lookups *lookups, struct code_location location,
                                      struct arena *arena, struct lookup *result)
{
    struct binary *binary = location.binary;
    result->address = location.offset;
    if (!binary)
        return NULL;
    result->symbol = binary_find_function(binary, location.offset);
    /* A stripped binary still says where its functions start, which keeps each in one row. */
    struct unwind_tables *tables = lookups->analysis->unwind_tables;
    if (!result->symbol && !binary_is_in_kernel(binary) &&
        !(tables && unwind_function_start(tables, binary, location.offset, &result->address)))
        binary_link_address(binary, location.offset, &result->address);
    if (!lookups->naming.lines && !lookups->naming.inlines)
        return NULL;
    struct source_frame sources[SOURCE_FRAMES_MAX];
    result->source_count =
        binary_source_frames(binary, location.offset, sources, COUNT_OF(sources));
    TRY_ALLOC(result->sources =
                  arena_copy(arena, sources, result->source_count * sizeof(*sources)));
    return NULL;
}

static struct pmuscope_error *run_job(void *context, size_t index)
{
    struct lookups *lookups = context;
    struct job *job = &lookups->jobs.items[index];
    for (size_t i = job->start; i < job->end; i++) {
        uint32_t location = lookups->order.items[i];
        TRY(look_up(lookups, lookups->locations[location], &job->arena,
                    &lookups->results.items[location]));
    }
    return NULL;
}

static size_t binary_slot(struct code_location location)
{
    return location.binary ? (size_t)binary_index(location.binary) + 1 : 0;
}

/* A binary's first lookup loads it and makes the others wait, so all first jobs go before the rest.
 */
static struct pmuscope_error *plan_jobs(struct lookups *lookups, size_t count)
{
    AUTO_VECTOR(size_t) ends = {0};
    TRY(VECTOR_RESIZE(&ends, binaries_count(lookups->analysis->binaries) + 2));
    TRY(VECTOR_RESIZE(&lookups->order, count));
    for (size_t i = 0; i < count; i++)
        ends.items[binary_slot(lookups->locations[i]) + 1]++;
    for (size_t slot = 1; slot < ends.count; slot++)
        ends.items[slot] += ends.items[slot - 1];
    for (uint32_t i = 0; i < count; i++)
        lookups->order.items[ends.items[binary_slot(lookups->locations[i])]++] = i;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t slot = 0, start = 0; slot < ends.count; start = ends.items[slot++]) {
            size_t end = pass ? ends.items[slot] : MIN(start + 1, ends.items[slot]);
            for (size_t at = start + (size_t)pass; at < end; at += LOCATIONS_PER_JOB)
                TRY(VECTOR_PUSH(
                    &lookups->jobs,
                    (struct job){.start = at, .end = MIN(at + LOCATIONS_PER_JOB, end)}));
        }
    }
    return NULL;
}

static struct pmuscope_error *add_function(struct names *names, struct function function,
                                           struct function **added)
{
    function.index = (uint32_t)names->functions.count;
    TRY(intern_text(&names->texts, file_short_name(function.binary), &function.file_name));
    TRY_ALLOC(*added = arena_copy(&names->arena, &function, sizeof(function)));
    return VECTOR_PUSH(&names->functions, *added);
}

static struct pmuscope_error *function_of_symbol(struct names *names, struct binary *binary,
                                                 const struct symbol *symbol,
                                                 const struct function **function)
{
    struct hash_entry *entry;
    TRY_ALLOC(entry = hash_map_put(&names->function_by_symbol, (uintptr_t)symbol));
    if (!entry->pointer) {
        struct function *added;
        TRY(add_function(names, (struct function){.binary = binary, .symbol = symbol}, &added));
        entry->pointer = added;
    }
    *function = entry->pointer;
    return NULL;
}

/* A function that the symbol table lacks: it is known by a name from DWARF, or by an address. */
static struct pmuscope_error *function_without_entry(struct names *names, struct function wanted,
                                                     uint64_t address,
                                                     const struct function **function)
{
    struct {
        struct binary *binary;
        const char *name;
        uint64_t address, inlined;
    } key = {wanted.binary, NULL, wanted.symbol ? 0 : address, wanted.inlined};
    uint32_t id;
    if (wanted.symbol)
        TRY(intern_text(&names->texts, symbol_linkage_name(wanted.symbol), &key.name));
    TRY(intern(&names->function_keys, &key, sizeof(key), &id));
    if (id == names->function_by_key.count) {
        char label[sizeof("0x") + 16];
        struct function *added;
        int length = snprintf(label, sizeof(label), "0x%" PRIx64, address);
        TRY_ALLOC(wanted.label = arena_copy_text(&names->arena, label, (size_t)length));
        TRY(add_function(names, wanted, &added));
        TRY(VECTOR_PUSH(&names->function_by_key, added));
    }
    *function = names->function_by_key.items[id];
    return NULL;
}

static struct pmuscope_error *add_frame(struct names *names, const struct function *function,
                                        const struct source_frame *source)
{
    struct named_frame frame = {.function = function};
    if (source && source->file && source->line) {
        TRY(intern_text(&names->texts, source->file, &frame.source));
        frame.line = source->line;
    }
    return VECTOR_PUSH(&names->frames, frame);
}

static struct pmuscope_error *add_location(struct names *names, struct binary *binary,
                                           const struct lookup *lookup, bool inlines)
{
    const struct function *function;
    size_t count = lookup->source_count;
    if (lookup->symbol)
        TRY(function_of_symbol(names, binary, lookup->symbol, &function));
    else
        TRY(function_without_entry(names, (struct function){.binary = binary}, lookup->address,
                                   &function));
    TRY(add_frame(names, function, count ? &lookup->sources[inlines ? count - 1 : 0] : NULL));
    for (size_t i = count; inlines && i-- > 1;) {
        const struct source_frame *source = &lookup->sources[i - 1];
        if (!source->function)
            continue;
        struct function inlined = {.binary = binary, .symbol = source->function, .inlined = true};
        TRY(function_without_entry(names, inlined, 0, &function));
        TRY(add_frame(names, function, source));
    }
    return NULL;
}

static struct pmuscope_error *add_cut(struct names *names)
{
    struct function *cut;
    TRY(add_function(names, (struct function){.label = CUT_NAME}, &cut));
    cut->file_name = CUT_NAME;
    return add_frame(names, cut, NULL);
}

struct pmuscope_error *names_build(struct names *names, const struct analysis *analysis,
                                   const struct code_location *locations, size_t count,
                                   struct naming naming)
{
    CLEANUP(lookups_free)
    struct lookups lookups = {.analysis = analysis, .locations = locations, .naming = naming};
    TRY(VECTOR_RESIZE(&lookups.results, count));
    TRY(plan_jobs(&lookups, count));
    TRY(parallel_for(lookups.jobs.count, run_job, &lookups));
    TRY(VECTOR_RESIZE(&names->first, count + 1));
    TRY(VECTOR_RESERVE(&names->frames, count));
    for (size_t i = 0; i < count; i++) {
        TRY(i == 0 && naming.first_is_cut
                ? add_cut(names)
                : add_location(names, locations[i].binary, &lookups.results.items[i],
                               naming.inlines));
        names->first.items[i + 1] = (uint32_t)names->frames.count;
    }
    return NULL;
}

void names_free(struct names *names)
{
    VECTOR_FREE(&names->frames);
    VECTOR_FREE(&names->first);
    VECTOR_FREE(&names->functions);
    VECTOR_FREE(&names->function_by_key);
    hash_map_free(&names->function_by_symbol);
    intern_table_free(&names->function_keys);
    intern_table_free(&names->texts);
    arena_free(&names->arena);
}
