#include "lab/models/stream.h"

#define PAGE_OFFSET_MASK 0xfffULL
#define LONGEST_INVENTED_LOOP 48

u32 lab_random(u64 *state)
{
    /* Knuth's MMIX generator; only the upper half is any good. */
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (u32)(*state >> 32);
}

static bool happens(u64 *random, u32 percent)
{
    return lab_random(random) % 100 < percent;
}

static u8 pick_kind(u64 *random, unsigned kinds)
{
    static const u8 mix[] = {LAB_LOAD,   LAB_LOAD,     LAB_LOAD,     LAB_STORE,    LAB_BRANCH,
                             LAB_BRANCH, LAB_OTHER_OP, LAB_OTHER_OP, LAB_OTHER_OP, LAB_FETCH};

    for (;;) {
        u8 kind = mix[lab_random(random) % ARRAY_SIZE(mix)];

        if (kind & kinds)
            return kind;
    }
}

static void pick_source(u64 *random, struct lab_event *event)
{
    static const struct {
        u8 percentile, source;
        u16 latency;
    } levels[] = {
        {85, LAB_SOURCE_L1, 4},
        {93, LAB_SOURCE_L2, 14},
        {97, LAB_SOURCE_L3, 50},
        {100, LAB_SOURCE_DRAM, 300},
    };
    u32 draw = lab_random(random) % 100;
    size_t level = 0;

    while (draw >= levels[level].percentile)
        level++;
    event->source = levels[level].source;
    event->latency = (u16)(levels[level].latency + lab_random(random) % levels[level].latency);
    if (event->source != LAB_SOURCE_L1 && happens(random, 20)) {
        event->tlb = happens(random, 25) ? LAB_TLB_MISS : LAB_TLB_L2_HIT;
        event->tlb_latency = event->tlb == LAB_TLB_MISS ? 60 : 7;
    }
}

void lab_invent_event(u64 *random, unsigned kinds, u64 ip, u64 sp, struct lab_event *event)
{
    *event = (struct lab_event){.ip = ip, .kind = pick_kind(random, kinds)};

    /* Addresses stay in the pages of ip and sp, the only ones known to be mapped. */
    if (event->kind == LAB_BRANCH) {
        u64 length = 1 + lab_random(random) % LONGEST_INVENTED_LOOP;

        event->address = ip - min_t(u64, length, ip & PAGE_OFFSET_MASK);
        event->flags = happens(random, 3) ? LAB_MISPREDICTED : 0;
    } else if (event->kind & (LAB_LOAD | LAB_STORE)) {
        event->width = 8;
        event->address = (sp & ~PAGE_OFFSET_MASK) | (lab_random(random) & PAGE_OFFSET_MASK & ~7ULL);
        pick_source(random, event);
    } else if (event->kind == LAB_FETCH) {
        pick_source(random, event);
    }
}
