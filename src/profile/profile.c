#include "profile/profile.h"

#include <inttypes.h>

#include "profile/stack.h"

enum {
    RECENT_THREADS = 8,
    RECENT_MAX_DEPTH = 512
};

/* A thread's last sample. The next one mostly has the same context and the same outer frames. */
struct recent {
    const struct task_state *task;
    struct sample_context context;
    uint32_t context_id;
    bool cut;
    size_t depth;
    uint64_t addresses[RECENT_MAX_DEPTH]; /* outermost first */
    uint32_t nodes[RECENT_MAX_DEPTH];
};

struct profile_collector {
    const struct profile_options *options;
    struct profile profile;
    struct recent recent[RECENT_THREADS];
    struct stack_reader reader;
};

void profile_free(struct profile *profile)
{
    VECTOR_FREE(&profile->locations);
    location_map_free(&profile->id_by_location);
    intern_table_free(&profile->contexts);
    stack_set_free(&profile->stacks);
}

struct pmuscope_error *profile_collector_create(const struct analysis *analysis,
                                                const struct profile_options *options,
                                                struct profile_collector **created)
{
    struct profile_collector *collector;
    TRY_ALLOC(*created = collector = calloc(1, sizeof(*collector)));
    collector->options = options;
    collector->reader.analysis = analysis;
    return VECTOR_RESIZE(&collector->profile.locations, CUT_LOCATION + 1);
}

void profile_collector_destroy(struct profile_collector *collector)
{
    if (!collector)
        return;
    profile_free(&collector->profile);
    stack_reader_free(&collector->reader);
    free(collector);
}

static inline struct pmuscope_error *number_location(struct profile *profile,
                                                     struct code_location location, uint32_t *id)
{
    struct hash_entry *entry;
    TRY_ALLOC(entry = location_map_put(&profile->id_by_location, location));
    if (UNLIKELY(!entry->number)) {
        entry->number = profile->locations.count;
        TRY(VECTOR_PUSH(&profile->locations, location));
    }
    *id = (uint32_t)entry->number;
    return NULL;
}

static struct pmuscope_error *update_context(struct profile_collector *collector,
                                             const struct walked_sample *walked,
                                             struct recent *recent)
{
    const struct profile_options *options = collector->options;
    const struct sample *sample = &walked->sample;
    const struct task_state *task = walked->task;
    uint32_t cpu =
        options->by_cpu && (sample->fields & PERF_SAMPLE_CPU) ? sample->cpu : UNKNOWN_CPU;
    uint32_t time_slot =
        options->time_slot_ns ? (uint32_t)(sample->time / options->time_slot_ns) : 0;
    const struct sample_context *last = &recent->context;
    if (task == recent->task && walked->measure == last->measure && cpu == last->cpu &&
        time_slot == last->time_slot)
        return NULL;
    if (!recent->task || task->user != recent->task->user || task->kernel != recent->task->kernel)
        recent->depth = 0;
    recent->task = task;
    recent->context = (struct sample_context){.measure = walked->measure,
                                              .command = task->command,
                                              .process_command = task->process_command,
                                              .pid = task->pid,
                                              .tid = task->tid,
                                              .cpu = cpu,
                                              .time_slot = time_slot};
    return intern(&collector->profile.contexts, &recent->context, sizeof(recent->context),
                  &recent->context_id);
}

static struct pmuscope_error *find_node(struct profile_collector *collector,
                                        const struct walked_sample *walked,
                                        const struct call_stack *stack, struct recent *recent,
                                        uint32_t *node)
{
    struct profile *profile = &collector->profile;
    size_t reusable = recent->cut == stack->cut ? MIN(recent->depth, stack->depth - 1) : 0,
           done = 0;
    while (done < reusable &&
           recent->addresses[done] == stack_lookup_address(stack, stack->depth - 1 - done))
        done++;
    recent->cut = stack->cut;
    recent->depth = done;
    *node = done ? recent->nodes[done - 1] : ROOT_NODE;
    if (!done && stack->cut)
        TRY(call_tree_descend(&profile->stacks.tree, node, CUT_LOCATION));
    for (; done < stack->depth; done++) {
        size_t index = stack->depth - 1 - done;
        struct code_location location = stack_locate(&collector->reader, walked, stack, index);
        uint32_t id;
        TRY(number_location(profile, location, &id));
        TRY(call_tree_descend(&profile->stacks.tree, node, id));
        if (index && recent->depth == done && done < RECENT_MAX_DEPTH &&
            !(location.binary && binary_changes_over_time(location.binary))) {
            recent->addresses[done] = stack_lookup_address(stack, index);
            recent->nodes[recent->depth++] = *node;
        }
    }
    return NULL;
}

struct pmuscope_error *profile_collect(struct profile_collector *collector,
                                       const struct walked_sample *walked)
{
    struct recent *recent = &collector->recent[walked->task->tid % RECENT_THREADS];
    struct call_stack stack = stack_of_leaf(walked);
    uint32_t node;
    if (!collector->options->leaves_only)
        TRY(stack_read(&collector->reader, walked, &stack));
    TRY(update_context(collector, walked, recent));
    TRY(find_node(collector, walked, &stack, recent, &node));
    collector->profile.cut_samples += stack.cut;
    return stack_set_add(&collector->profile.stacks, recent->context_id, node,
                         (struct weight){1, walked->sample.period});
}

struct pmuscope_error *profile_absorb(struct profile *profile, struct profile_collector *collector)
{
    CLEANUP(profile_free) struct profile from = collector->profile;
    collector->profile = (struct profile){0};
    if (!profile->locations.count) {
        *profile = from;
        from = (struct profile){0};
        return NULL;
    }
    stack_set_seal(&from.stacks);
    AUTO_VECTOR(uint32_t) locations = {0};
    AUTO_VECTOR(uint32_t) contexts = {0};
    TRY(VECTOR_RESIZE(&locations, from.locations.count));
    TRY(VECTOR_RESIZE(&contexts, from.contexts.values.count));
    for (size_t i = CUT_LOCATION + 1; i < locations.count; i++)
        TRY(number_location(profile, from.locations.items[i], &locations.items[i]));
    for (uint32_t i = 0; i < contexts.count; i++)
        TRY(intern(&profile->contexts, profile_context(&from, i), sizeof(struct sample_context),
                   &contexts.items[i]));
    profile->cut_samples += from.cut_samples;
    return stack_set_merge(
        &profile->stacks, &from.stacks,
        &(struct renumbering){.contexts = contexts.items, .items = locations.items});
}

struct build {
    struct profile *profile;
    const struct analysis *analysis;
    const struct profile_options *options;
};

static struct pmuscope_error *start_worker(void *context, void *worker)
{
    const struct build *build = context;
    return profile_collector_create(build->analysis, build->options, worker);
}

static struct pmuscope_error *take_sample(void *worker, const struct walked_sample *walked)
{
    return profile_collect(*(struct profile_collector **)worker, walked);
}

static struct pmuscope_error *take_other_record(void *context, const struct record *record)
{
    const struct profile_options *options = ((const struct build *)context)->options;
    return options->other_record(options->context, record);
}

static struct pmuscope_error *merge_worker(void *context, void *worker)
{
    return profile_absorb(((struct build *)context)->profile, *(struct profile_collector **)worker);
}

static void free_worker(void *worker)
{
    profile_collector_destroy(*(struct profile_collector **)worker);
}

struct pmuscope_error *profile_build(struct profile *profile, struct analysis *analysis,
                                     const struct profile_options *options)
{
    struct build build = {profile, analysis, options};
    struct walk_consumer consumer = {.context = &build,
                                     .worker_size = sizeof(struct profile_collector *),
                                     .start_worker = start_worker,
                                     .sample = take_sample,
                                     .other_record =
                                         options->other_record ? take_other_record : NULL,
                                     .merge_worker = merge_worker,
                                     .free_worker = free_worker};
    TRY(analysis_walk(analysis, &consumer));
    stack_set_seal(&profile->stacks);
    location_map_free(&profile->id_by_location);
    if (profile->cut_samples)
        notes_add(analysis->notes,
                  "%" PRIu64 " stack%s cut short, so the totals of outer functions are too low by "
                  "up to that many samples",
                  profile->cut_samples, profile->cut_samples == 1 ? " was" : "s were");
    return NULL;
}
