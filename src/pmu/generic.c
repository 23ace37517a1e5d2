#include "pmu/generic.h"

#include <strings.h>

#include "base/text.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct generic_event named_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK)},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS)},
    {"bpf-output", NULL, SOFTWARE(BPF_OUTPUT)},
    {"dummy", NULL, SOFTWARE(DUMMY)},
    {"duration_time", NULL, EVENT_TYPE_TIME, TIME_EVENT_DURATION},
    {"user_time", NULL, EVENT_TYPE_TIME, TIME_EVENT_USER},
    {"system_time", NULL, EVENT_TYPE_TIME, TIME_EVENT_SYSTEM},
};

/* A cache event is CACHE[-OPERATION][-RESULT]. Each part's usual spelling comes first. */
typedef const char *const spellings[6];

static spellings caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = {"L1-dcache", "l1-d", "l1d", "l1-data"},
    [PERF_COUNT_HW_CACHE_L1I] = {"L1-icache", "l1-i", "l1i", "l1-instruction"},
    [PERF_COUNT_HW_CACHE_LL] = {"LLC", "l2"},
    [PERF_COUNT_HW_CACHE_DTLB] = {"dTLB", "d-tlb", "data-tlb"},
    [PERF_COUNT_HW_CACHE_ITLB] = {"iTLB", "i-tlb", "instruction-tlb"},
    [PERF_COUNT_HW_CACHE_BPU] = {"branch", "bpu", "btb", "bpc"},
    [PERF_COUNT_HW_CACHE_NODE] = {"node"},
};

static spellings operations[] = {
    [PERF_COUNT_HW_CACHE_OP_READ] = {"load", "loads", "read"},
    [PERF_COUNT_HW_CACHE_OP_WRITE] = {"store", "stores", "write"},
    [PERF_COUNT_HW_CACHE_OP_PREFETCH] = {"prefetch", "prefetches", "speculative-read",
                                         "speculative-load"},
};

static spellings results[] = {
    [PERF_COUNT_HW_CACHE_RESULT_ACCESS] = {"refs", "reference", "ops", "access"},
    [PERF_COUNT_HW_CACHE_RESULT_MISS] = {"misses", "miss"},
};

/* Takes a whole part and the dash behind it from *text. Gives its number, or -1. */
static int take_part(const char **text, spellings *parts, size_t count)
{
    for (size_t part = 0; part < count; part++) {
        for (const char *const *spelling = parts[part]; *spelling; spelling++) {
            size_t length = strlen(*spelling);
            if (strncasecmp(*text, *spelling, length) != 0)
                continue;
            const char *rest = *text + length;
            if (!*rest || (rest[0] == '-' && rest[1])) {
                *text = *rest ? rest + 1 : rest;
                return (int)part;
            }
        }
    }
    return -1;
}

static bool cache_does(int cache, int operation)
{
    if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
        return operation == PERF_COUNT_HW_CACHE_OP_READ;
    return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

static uint64_t cache_config(int cache, int operation, int result)
{
    return (uint64_t)(cache | operation << 8 | result << 16);
}

static bool find_cache_event(const char *name, struct perf_event_attr *attr)
{
    int cache = take_part(&name, caches, COUNT_OF(caches));
    int operation = take_part(&name, operations, COUNT_OF(operations));
    int result = take_part(&name, results, COUNT_OF(results));
    if (operation < 0)
        operation = take_part(&name, operations, COUNT_OF(operations));
    operation = MAX(operation, PERF_COUNT_HW_CACHE_OP_READ);
    if (cache < 0 || *name || !cache_does(cache, operation))
        return false;
    attr->type = PERF_TYPE_HW_CACHE;
    attr->config = cache_config(cache, operation, MAX(result, PERF_COUNT_HW_CACHE_RESULT_ACCESS));
    return true;
}

bool generic_event_find(const char *name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < COUNT_OF(named_events); i++) {
        const struct generic_event *event = &named_events[i];
        if (strcasecmp(name, event->name) == 0 ||
            (event->other_name && strcasecmp(name, event->other_name) == 0)) {
            attr->type = event->type;
            attr->config = event->config;
            return true;
        }
    }
    return find_cache_event(name, attr);
}

static struct pmuscope_error *visit_cache_event(int cache, int operation, int result,
                                                generic_visitor *visit, void *context)
{
    bool misses = result == PERF_COUNT_HW_CACHE_RESULT_MISS;
    char name[64];
    snprintf(name, sizeof(name), "%s-%s%s", caches[cache][0], operations[operation][!misses],
             misses ? "-misses" : "");
    return visit(context, &(struct generic_event){name, NULL, PERF_TYPE_HW_CACHE,
                                                  cache_config(cache, operation, result)});
}

struct pmuscope_error *generic_event_for_each(generic_visitor *visit, void *context)
{
    for (size_t i = 0; i < COUNT_OF(named_events); i++)
        TRY(visit(context, &named_events[i]));
    for (int cache = 0; cache < (int)COUNT_OF(caches); cache++)
        for (int operation = 0; operation < (int)COUNT_OF(operations); operation++)
            for (int result = 0; result < (int)COUNT_OF(results); result++)
                if (cache_does(cache, operation))
                    TRY(visit_cache_event(cache, operation, result, visit, context));
    return NULL;
}
