#include "branch/stack.h"

#include "branch/hardware.h"
#include "branch/options.h"

struct branch_walk branch_walk_begin(const struct sample *sample,
                                     uint64_t dropped[BRANCH_DROP_COUNT])
{
    struct branch_walk walk = {sample->branches, sample->branch_count, dropped};
    const struct branch_entry *newest = walk.entries;

    /* Only a backward branch can follow itself. */
    if (walk.left >= 2 && newest[0].from == newest[1].from && newest[0].to == newest[1].to &&
        newest->to > newest->from) {
        dropped[BRANCH_DROP_DOUBLED]++;
        walk.entries++;
        walk.left--;
    }
    return walk;
}

const struct branch_entry *branch_walk_next(struct branch_walk *walk)
{
    while (walk->left) {
        const struct branch_entry *entry = &walk->entries[--walk->left];

        if (branch_flags_speculation(entry->flags) == PERF_BR_SPEC_WRONG_PATH)
            walk->dropped[BRANCH_DROP_WRONG_PATH]++;
        else if (!entry->from && !entry->to)
            walk->dropped[BRANCH_DROP_EMPTY]++;
        else
            return entry;
    }
    return NULL;
}

bool branch_stacks_are_unbroken(const struct perf_event_attr *attr)
{
    uint64_t kinds = attr->branch_sample_type & BRANCH_FILTER_KINDS;

    /* Some writers leave the filter out of the file. */
    return !kinds || ((kinds & PERF_SAMPLE_BRANCH_ANY) && !(kinds & PERF_SAMPLE_BRANCH_CALL_STACK));
}

bool branch_stack_may_have_holes(const struct perf_event_attr *attr, const struct sample *sample)
{
    return branch_trigger_is_brs(attr) && sample->branch_count < BRS_DEPTH;
}
