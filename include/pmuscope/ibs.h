/*
 * Decodes the PERF_SAMPLE_RAW payload of AMD's ibs_op and ibs_fetch events, from Zen 2 to Zen 6.
 * It touches no hardware, so a recording can be decoded on any machine.
 *
 *     pmuscope_ibs_create(0x19, 0x11, &ibs);
 *     pmuscope_ibs_decode(ibs, PMUSCOPE_IBS_OP, raw, raw_size);
 *     if (pmuscope_ibs_get(ibs, PMUSCOPE_IBS_MISS_LATENCY, &cycles))
 *         ...
 *
 * docs/ibs.md says when each field is valid.
 */
#ifndef PMUSCOPE_IBS_H
#define PMUSCOPE_IBS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <pmuscope/error.h>

PMUSCOPE_BEGIN_DECLS

/* A processor model and the sample that was decoded last. It serves one thread at a time. */
struct pmuscope_ibs;

/* The payload does not say which it is; the event's PMU does. */
enum pmuscope_ibs_kind {
    PMUSCOPE_IBS_OP,
    PMUSCOPE_IBS_FETCH
};

/* A field is 0 or 1 unless its comment says otherwise. New ones are added at the end. */
enum pmuscope_ibs_field {
    /* Both kinds. */
    PMUSCOPE_IBS_CAPABILITIES, /* CPUID 0x8000001B, EAX */
    PMUSCOPE_IBS_PERIOD,       /* what the counter was set to count */
    PMUSCOPE_IBS_COUNT,        /* what it held when it was read */
    PMUSCOPE_IBS_ENABLED,
    PMUSCOPE_IBS_VALID,
    PMUSCOPE_IBS_L3_MISS_ONLY,
    PMUSCOPE_IBS_IP,               /* of the op, or the address fetched */
    PMUSCOPE_IBS_PHYSICAL_ADDRESS, /* of the data, or of the fetch */
    PMUSCOPE_IBS_L2_MISS,
    PMUSCOPE_IBS_TLB, /* enum pmuscope_ibs_tlb */
    PMUSCOPE_IBS_L1_TLB_MISS,
    PMUSCOPE_IBS_L2_TLB_MISS,
    PMUSCOPE_IBS_TLB_REFILL_LATENCY, /* cycles */
    PMUSCOPE_IBS_PAGE_SIZE,          /* bytes */

    /* Any op. */
    PMUSCOPE_IBS_COUNTS_OPS,           /* rather than cycles */
    PMUSCOPE_IBS_LATENCY_THRESHOLD,    /* cycles */
    PMUSCOPE_IBS_TAG_TO_RETIRE,        /* cycles */
    PMUSCOPE_IBS_COMPLETION_TO_RETIRE, /* cycles */
    PMUSCOPE_IBS_IP_INVALID,
    PMUSCOPE_IBS_MICROCODE,
    PMUSCOPE_IBS_BRANCH,
    PMUSCOPE_IBS_LOAD,
    PMUSCOPE_IBS_STORE,

    /* Branches. */
    PMUSCOPE_IBS_TAKEN,
    PMUSCOPE_IBS_MISPREDICTED,
    PMUSCOPE_IBS_RETURN,
    PMUSCOPE_IBS_FUSED,
    PMUSCOPE_IBS_BRANCH_TARGET, /* an address */

    /* Loads and stores. */
    PMUSCOPE_IBS_DATA_ADDRESS,
    PMUSCOPE_IBS_WIDTH,       /* bytes */
    PMUSCOPE_IBS_SOURCE,      /* enum pmuscope_ibs_source */
    PMUSCOPE_IBS_SOURCE_CODE, /* the processor's own number for it */
    PMUSCOPE_IBS_REMOTE_NODE,
    PMUSCOPE_IBS_REMOTE_SOCKET,
    PMUSCOPE_IBS_MODIFIED, /* the line was dirty in the cache that supplied it */
    PMUSCOPE_IBS_L1_MISS,
    PMUSCOPE_IBS_MISS_LATENCY,   /* cycles */
    PMUSCOPE_IBS_MISS_IN_FLIGHT, /* it joined an earlier miss */
    PMUSCOPE_IBS_OPEN_REQUESTS,  /* a count */
    PMUSCOPE_IBS_MISALIGNED,
    PMUSCOPE_IBS_LOCKED,
    PMUSCOPE_IBS_UNCACHEABLE,
    PMUSCOPE_IBS_WRITE_COMBINING,
    PMUSCOPE_IBS_STREAMING,
    PMUSCOPE_IBS_PREFETCH,

    /* Fetches. */
    PMUSCOPE_IBS_RANDOMIZED,
    PMUSCOPE_IBS_COMPLETED,
    PMUSCOPE_IBS_FETCH_LATENCY, /* cycles */
    PMUSCOPE_IBS_ICACHE_MISS,
    PMUSCOPE_IBS_OP_CACHE_MISS,
    PMUSCOPE_IBS_L3_MISS
};

enum pmuscope_ibs_source {
    PMUSCOPE_IBS_SOURCE_L1,
    PMUSCOPE_IBS_SOURCE_LFB, /* a miss that was already in flight */
    PMUSCOPE_IBS_SOURCE_L2,
    PMUSCOPE_IBS_SOURCE_L3,           /* or another core of this core complex */
    PMUSCOPE_IBS_SOURCE_PEER_CACHE,   /* in this node; before Zen 4 that includes L3 */
    PMUSCOPE_IBS_SOURCE_REMOTE_CACHE, /* in another node */
    PMUSCOPE_IBS_SOURCE_DRAM,         /* see PMUSCOPE_IBS_REMOTE_NODE, for the next two also */
    PMUSCOPE_IBS_SOURCE_PMEM,
    PMUSCOPE_IBS_SOURCE_CXL,
    PMUSCOPE_IBS_SOURCE_PEER_AGENT, /* the memory of an accelerator */
    PMUSCOPE_IBS_SOURCE_IO,
    PMUSCOPE_IBS_SOURCE_UNCACHED
};

enum pmuscope_ibs_tlb {
    PMUSCOPE_IBS_TLB_L1_HIT,
    PMUSCOPE_IBS_TLB_L2_HIT,
    PMUSCOPE_IBS_TLB_MISS
};

/*
 * `family` and `model` are those of the processor that took the samples, as /proc/cpuinfo shows
 * them. With family 0, for unknown, a field is valid only if no erratum could touch it.
 */
PMUSCOPE_API struct pmuscope_error *pmuscope_ibs_create(unsigned family, unsigned model,
                                                        struct pmuscope_ibs **ibs);

/* Accepts NULL. */
PMUSCOPE_API void pmuscope_ibs_destroy(struct pmuscope_ibs *ibs);

/*
 * `payload` starts at the capability word, needs no alignment, and is copied. Registers that it
 * lacks leave their fields invalid, and extra bytes are ignored. If it lacks even the control
 * register the error is EBADMSG, and no field is valid.
 */
PMUSCOPE_API struct pmuscope_error *pmuscope_ibs_decode(struct pmuscope_ibs *ibs,
                                                        enum pmuscope_ibs_kind kind,
                                                        const void *payload, size_t size);

/* False, with `value` untouched, if the field is not valid in this sample. */
PMUSCOPE_API bool pmuscope_ibs_get(const struct pmuscope_ibs *ibs, enum pmuscope_ibs_field field,
                                   uint64_t *value);

/* What the bits say, valid or not, as in a register dump. False if the payload has no such bits. */
PMUSCOPE_API bool pmuscope_ibs_get_unchecked(const struct pmuscope_ibs *ibs,
                                             enum pmuscope_ibs_field field, uint64_t *value);

/* The names that `pmuscope script --json` uses. NULL past the last. */
PMUSCOPE_API const char *pmuscope_ibs_field_name(enum pmuscope_ibs_field field);
PMUSCOPE_API const char *pmuscope_ibs_source_name(enum pmuscope_ibs_source source);

PMUSCOPE_END_DECLS

#endif
