/* The fields of a SAMPLE record, and the few that end every other kernel record. */
#pragma once

#include "base/cursor.h"
#include "perfdata/format.h"

struct sample_registers {
    uint64_t abi; /* PERF_SAMPLE_REGS_ABI_NONE when there are none */
    uint64_t mask;
    const unaligned_u64 *values; /* one for each bit of `mask`, lowest first */
};

struct branch_entry {
    uint64_t from;
    uint64_t to;
    uint64_t flags;
} __attribute__((packed, may_alias));

/* Pointers borrow from the record. */
struct sample {
    uint64_t fields; /* the PERF_SAMPLE_* bits that are present */
    uint16_t misc;
    uint32_t pid, tid, cpu; /* pid and tid are NO_TASK when absent */
    uint64_t id, stream_id;
    uint64_t ip, time, address;
    uint64_t period; /* the event's fixed period where the record has none */

    struct cursor counts; /* PERF_SAMPLE_READ; see sample_next_count */
    const unaligned_u64 *chain;
    size_t chain_length;
    const uint8_t *raw;
    size_t raw_size;
    const struct branch_entry *branches; /* newest first */
    size_t branch_count;
    struct sample_registers user_registers, interrupt_registers;
    const uint8_t *user_stack;
    size_t user_stack_size;     /* what the kernel could copy */
    size_t user_stack_capacity; /* what was asked for */

    uint64_t weight;
    uint16_t weight2, weight3; /* PERF_SAMPLE_WEIGHT_STRUCT's second and third */
    uint64_t data_source, transaction, physical_address, cgroup;
    uint64_t data_page_size, code_page_size;
};

static inline struct cursor record_body(const struct record *record)
{
    return cursor_over(record + 1, record->size - sizeof(*record));
}

static inline unsigned sample_cpu_mode(const struct sample *sample)
{
    return sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

/* False if the record is too short for its attr. Bytes after the known fields are ignored. */
bool sample_parse(const struct perf_event_attr *attr, const struct record *record,
                  struct sample *sample);

/* Who and when: all that is needed to put a record in order. Absent fields are 0 or NO_TASK. */
struct record_stamp {
    uint32_t pid, tid, cpu;
    uint64_t time, id;
    size_t trailer_size; /* of a record that is no sample */
};

/* For any kernel record. False if the record is too short. */
bool record_stamp_parse(const struct perf_event_attr *attr, const struct record *record,
                        struct record_stamp *stamp);

struct sample_count {
    uint64_t value, id;
};

/* Takes the next counter from a copy of `sample.counts`. */
bool sample_next_count(const struct perf_event_attr *attr, struct cursor *counts,
                       struct sample_count *count);
