#include "lab/drivers/brs.h"

#define POISON 0xfffffffffffffffeULL
#define VIRTUAL_ADDRESS_BITS 48

int brs_check_attr(const struct perf_event_attr *attr, u64 selection)
{
    u64 types = attr->branch_sample_type & ~(u64)PERF_SAMPLE_BRANCH_PLM_ALL;

    if (selection != CORE_TAKEN_BRANCHES || types != PERF_SAMPLE_BRANCH_ANY)
        return -EINVAL;
    /* The recorded branches are the end of the period, so it must be fixed and longer than they. */
    if (attr->freq || attr->sample_period <= BRS_DEPTH)
        return -EINVAL;
    return 0;
}

static void write_config(struct brs *brs, u64 config)
{
    lab_write(brs->registers, BRS_CONFIG, config | BRS_MUST_BE_SET);
}

static unsigned newest_slot(u64 config)
{
    return (unsigned)(FIELD_GET(BRS_NEXT_SLOT, config) + BRS_DEPTH - 1) % BRS_DEPTH;
}

void brs_cpu_up(struct brs *brs)
{
    write_config(brs, 0);
    lab_write(brs->registers, BRS_TO(0), POISON);
}

void brs_arm(struct brs *brs)
{
    if (brs->arm_depth++ == 0)
        write_config(brs, BRS_ARMED);
}

void brs_disarm(struct brs *brs)
{
    if (brs->arm_depth == 0 || --brs->arm_depth > 0)
        return;
    /* The other fields say what was recorded, and the interrupt handler has yet to read them. */
    u64 config = lab_read(brs->registers, BRS_CONFIG);

    if (config & BRS_ARMED)
        write_config(brs, config & ~BRS_ARMED);
}

void brs_task_switched_in(struct brs *brs)
{
    if (brs->users)
        lab_write(brs->registers, BRS_TO(newest_slot(lab_read(brs->registers, BRS_CONFIG))),
                  POISON);
}

void brs_set_sleeping(struct brs *brs, bool sleeping)
{
    if (brs->arm_depth == 0)
        return;
    u64 config = lab_read(brs->registers, BRS_CONFIG);

    write_config(brs, sleeping ? config & ~BRS_ARMED : config | BRS_ARMED);
}

static u64 sign_extend_target(u64 target)
{
    const unsigned unused_bits = 64 - VIRTUAL_ADDRESS_BITS;

    return (u64)((s64)(target << unused_bits) >> unused_bits);
}

static bool filter_allows(u64 filter, u64 from, u64 to)
{
    bool wants_kernel = filter & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV);

    if (!wants_kernel && (lab_is_kernel_address(from) || lab_is_kernel_address(to)))
        return false;
    return (filter & PERF_SAMPLE_BRANCH_USER) || lab_is_kernel_address(to);
}

unsigned brs_read(struct brs *brs, u64 filter, struct perf_branch_entry entries[BRS_DEPTH])
{
    u64 config = lab_read(brs->registers, BRS_CONFIG);
    unsigned count = 0;

    if (!(config & BRS_HAS_BRANCHES))
        return 0;
    for (unsigned slot = newest_slot(config) + 1; slot-- > 0;) {
        u64 target = lab_read(brs->registers, BRS_TO(slot));

        if (target == POISON)
            break;
        u64 from = lab_read(brs->registers, BRS_FROM(slot));
        u64 to = sign_extend_target(target);

        if (filter_allows(filter, from, to))
            entries[count++] = (struct perf_branch_entry){.from = from, .to = to};
    }
    return count;
}
