/*
 * Memory accesses and instruction fetches, summed before anything is named. Each access is summed
 * twice: by outcome, which keeps its latency, and by touch, which keeps its address and thread.
 */
#pragma once

#include "profile/access.h"
#include "profile/data_object.h"
#include "profile/front_end.h"
#include "profile/walk.h"

enum {
    MEMORY_MAX_LATENCY = (1 << 24) - 1, /* longer ones count as this */
};

/* An instruction and an object that it accessed. */
struct access_site {
    struct code_location code;
    struct data_object object;
};

struct access_cost {
    uint64_t samples;
    uint64_t timed_samples, cycles; /* those that have a latency, and its sum */
};

struct access_outcome {
    uint32_t site;
    uint32_t latency; /* 0 if unknown */
    uint8_t kind, level, tlb;
    uint64_t samples;
};

struct touch {
    uint64_t address;
    uint32_t pid; /* NO_TASK for the kernel's memory, which all share */
    uint32_t tid;
    uint32_t site;
    uint16_t width; /* 0 if unknown */
    bool writes;

    bool may_have_moved; /* the line may have come from another core */
    const char *command;
    uint64_t object_offset;
    struct access_cost cost;
    uint64_t modified; /* samples in which it did, and was dirty */
};

/* A zeroed profile is empty. Both vectors may hold several items for one key. */
struct memory_profile {
    struct intern_table sites;
    VECTOR(struct access_outcome) outcomes; /* by latency */
    VECTOR(struct touch) touches;           /* by process, then address */
    struct fetch_table fetches;

    bool has_faults_only, is_filtered;
    uint64_t other_samples; /* of memory events, that were no load or store */
};

/* Walks the analysis. With `min_latency`, only accesses that took longer count. */
MUST_CHECK struct pmuscope_error *memory_profile_build(struct memory_profile *profile,
                                                       struct analysis *analysis,
                                                       uint64_t min_latency);
void memory_profile_free(struct memory_profile *profile);

static inline const struct access_site *memory_site(const struct memory_profile *profile,
                                                    uint32_t site)
{
    return intern_value(&profile->sites, site);
}

static inline void access_cost_add(struct access_cost *sum, struct access_cost more)
{
    sum->samples += more.samples;
    sum->timed_samples += more.timed_samples;
    sum->cycles += more.cycles;
}

/* Negative if `a` costs more: by cycles, then by samples. */
static inline int access_cost_rank(const struct access_cost *a, const struct access_cost *b)
{
    return COMPARE(b->cycles, a->cycles) ?: COMPARE(b->samples, a->samples);
}
