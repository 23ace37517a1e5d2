#include "script/data_source.h"

#include <linux/perf_event.h>

enum {
    HIT = PERF_MEM_LVL_HIT,
    MISS = PERF_MEM_LVL_MISS,
    SNOOP_BITS = 5
};

/* Returns whether there was any. A bit with no name is left out. */
static bool put_bits(struct byte_buffer *out, unsigned bits, const char *const *names, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        if (!(bits >> i & 1) || !names[i])
            continue;
        put_text(out, any ? " or " : "");
        put_text(out, names[i]);
        any = true;
    }
    return any;
}

/* Levels and TLBs have these two bits in the same place. */
static void put_outcome(struct byte_buffer *out, unsigned bits, bool has_place)
{
    put_text(out, has_place ? "" : "N/A");
    put_text(out, bits & HIT ? " hit" : "");
    put_text(out, bits & MISS ? " miss" : "");
}

static void put_level(struct byte_buffer *out, union perf_mem_data_src source)
{
    static const char *const by_bit[] = {"N/A",
                                         NULL,
                                         NULL,
                                         "L1",
                                         "LFB/MAB",
                                         "L2",
                                         "L3",
                                         "Local RAM",
                                         "Remote RAM (1 hop)",
                                         "Remote RAM (2 hops)",
                                         "Remote Cache (1 hop)",
                                         "Remote Cache (2 hops)",
                                         "I/O",
                                         "Uncached"};
    static const char *const by_number[16] = {
        "",     "L1",       "L2",  "L3",  "L4",        "L2 MHB",  "Memory-side Cache",
        "L0",   "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
        "PMEM", "N/A"};
    static const char *const distances[] = {"", "core, same node ", "node, same socket ",
                                            "socket, same board ", "board "};
    put_text(out, source.mem_remote ? "Remote " : "");
    bool has_bits = put_bits(out, source.mem_lvl, by_bit, COUNT_OF(by_bit));
    if (source.mem_lvl_num) {
        put_text(out, has_bits ? " or " : "");
        put_text(out, source.mem_hops < COUNT_OF(distances) ? distances[source.mem_hops] : "");
        put_text(out, by_number[source.mem_lvl_num]);
    }
    put_outcome(out, source.mem_lvl, has_bits || source.mem_lvl_num || source.mem_remote);
}

void put_data_source(struct byte_buffer *out, uint64_t value)
{
    static const char *const operations[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC"};
    static const char *const snoops[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"};
    static const char *const tlbs[] = {"N/A", NULL, NULL, "L1", "L2", "Walker", "Fault"};
    union perf_mem_data_src source = {.val = value};
    put_text(out, " |OP ");
    put_text(out, source.mem_op ? operations[__builtin_ctz(source.mem_op)] : "No");
    put_text(out, "|LVL ");
    put_level(out, source);
    put_text(out, "|SNP ");
    unsigned snoop = source.mem_snoop | (unsigned)source.mem_snoopx << SNOOP_BITS;
    if (!put_bits(out, snoop, snoops, COUNT_OF(snoops)))
        put_text(out, "N/A");
    put_text(out, "|TLB ");
    put_outcome(out, source.mem_dtlb, put_bits(out, source.mem_dtlb, tlbs, COUNT_OF(tlbs)));
    put_text(out, source.mem_lock & PERF_MEM_LOCK_NA ? "|LCK N/A"
                  : source.mem_lock                  ? "|LCK Yes"
                                                     : "|LCK No");
    unsigned blocked = source.mem_blk & PERF_MEM_BLK_NA ? 0 : source.mem_blk;
    put_text(out, blocked ? "|BLK " : "|BLK  N/A");
    put_text(out, blocked & PERF_MEM_BLK_DATA ? " Data" : "");
    put_text(out, blocked & PERF_MEM_BLK_ADDR ? " Addr" : "");
}
