/* Walks a sample's branch stack in the order of execution, leaving out what did not happen. */
#pragma once

#include "perfdata/sample.h"

#define BRANCH_FLAG_MISPREDICTED UINT64_C(1)
#define BRANCH_FLAG_PREDICTED UINT64_C(2)

static inline unsigned branch_flags_type(uint64_t flags)
{
    return flags >> 20 & 0xf;
}

static inline unsigned branch_flags_speculation(uint64_t flags)
{
    return flags >> 24 & 0x3;
}

enum branch_drop {
    /* Entries. */
    BRANCH_DROP_WRONG_PATH,
    BRANCH_DROP_EMPTY,
    BRANCH_DROP_DOUBLED, /* some Intel CPUs store the newest entry twice */
    /* Ranges between entries. */
    BRANCH_DROP_IMPOSSIBLE_RANGE,
    BRANCH_DROP_HOLE, /* a privilege filter took out what ran in between */
    BRANCH_DROP_COUNT,
};

struct branch_walk {
    const struct branch_entry *entries;
    size_t left;
    uint64_t *dropped; /* by enum branch_drop */
};

struct branch_walk branch_walk_begin(const struct sample *sample,
                                     uint64_t dropped[BRANCH_DROP_COUNT]);
/* The next entry, oldest first, or NULL. */
const struct branch_entry *branch_walk_next(struct branch_walk *walk);

/* False where a filter picks kinds of branch: other taken branches then lie between entries. */
bool branch_stacks_are_unbroken(const struct perf_event_attr *attr);

/* Whether BRS may have filtered entries out of the middle of this stack. */
bool branch_stack_may_have_holes(const struct perf_event_attr *attr, const struct sample *sample);
