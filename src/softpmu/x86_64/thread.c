/* A stopped thread's registers, as ptrace gives them. */
#ifdef __x86_64__
#include <asm/perf_regs.h>
#include <cpuid.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "softpmu/x86_64/cpu.h"

enum {
    CODE_SEGMENT_64 = 0x33,
    MXCSR_STATUS_BITS = 0x3f,
    MXCSR_DEFAULT = 0x1f80,

    XSAVE_CPUID_LEAF = 0xd,
    XSAVE_MXCSR_AT = 24,
    XSAVE_XMM_AT = 160,
    XSAVE_ZMM_END = 2688, /* what follows is of no use here, and can be large */
};

/* Each part of the XSAVE area holds some bytes of some registers. */
static const struct xsave_part {
    uint8_t component, first_register, count, from, size;
} xsave_parts[] = {
    {1, 0, 16, 0, 16}, {2, 0, 16, 16, 16}, {5, K0, 8, 0, 8}, {6, 0, 16, 32, 32}, {7, 16, 16, 0, 64},
};

bool stopped_thread_read(pid_t tid, struct stopped_thread *thread)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, 0, &r) < 0)
        return false;
    *thread = (struct stopped_thread){.tid = tid,
                                      .registers = r,
                                      .ip = r.rip,
                                      .sp = r.rsp,
                                      .is_native = r.cs == CODE_SEGMENT_64,
                                      .call = (long)r.orig_rax,
                                      .arguments = {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9},
                                      .result = (long)r.rax};
    return true;
}

void stopped_thread_set_result(struct stopped_thread *thread, long result)
{
    thread->result = result;
    thread->registers.rax = (uint64_t)result;
    ptrace(PTRACE_POKEUSER, thread->tid, offsetof(struct user, regs.rax), result);
}

void stopped_thread_sample_registers(const struct stopped_thread *thread, uint64_t mask,
                                     uint64_t *values)
{
    const struct user_regs_struct *r = &thread->registers;
    const uint64_t all[PERF_REG_X86_64_MAX] = {r->rax, r->rbx, r->rcx, r->rdx,    r->rsi, r->rdi,
                                               r->rbp, r->rsp, r->rip, r->eflags, r->cs,  r->ss,
                                               r->ds,  r->es,  r->fs,  r->gs,     r->r8,  r->r9,
                                               r->r10, r->r11, r->r12, r->r13,    r->r14, r->r15};
    for (; mask; mask &= mask - 1)
        *values++ = __builtin_ctzll(mask) < PERF_REG_X86_64_MAX ? all[__builtin_ctzll(mask)] : 0;
}

/* CPUID is slow in a virtual machine, so it is asked once. */
static void find_xsave_layout(struct vector_file *file)
{
    _Static_assert(COUNT_OF(xsave_parts) == COUNT_OF(file->part_offsets), "one for each");
    file->part_offsets[0] = XSAVE_XMM_AT;
    for (size_t i = 1; i < COUNT_OF(xsave_parts); i++) {
        unsigned size, unused;
        __get_cpuid_count(XSAVE_CPUID_LEAF, xsave_parts[i].component, &size, &file->part_offsets[i],
                          &unused, &unused);
    }
}

static void fetch_part(struct vector_file *file, const struct xsave_part *part, const uint8_t *area)
{
    uint64_t range = low_bits(part->size) << part->from;
    for (unsigned i = 0; i < part->count; i++, area += part->size) {
        unsigned number = part->first_register + i;
        uint64_t wanted = range & ~file->written[number];
        uint8_t *bytes = file->values[number].bytes;
        file->known[number] |= wanted;
        if (wanted == range)
            memcpy(bytes + part->from, area, part->size);
        else
            for (; wanted; wanted &= wanted - 1)
                bytes[__builtin_ctzll(wanted)] = area[__builtin_ctzll(wanted) - part->from];
    }
}

void cpu_fetch_vectors(struct cpu *cpu)
{
    struct vector_file *file = &cpu->vectors;
    if (file->is_fetched)
        return;
    file->is_fetched = true;
    uint8_t area[XSAVE_ZMM_END];
    struct iovec into = {area, sizeof(area)};
    if (ptrace(PTRACE_GETREGSET, cpu->memory.tid, NT_X86_XSTATE, &into) < 0 &&
        ptrace(PTRACE_GETREGSET, cpu->memory.tid, NT_PRFPREG, &into) < 0)
        return;

    uint32_t mxcsr;
    memcpy(&mxcsr, area + XSAVE_MXCSR_AT, sizeof(mxcsr));
    file->has_default_rounding = (mxcsr & ~(uint32_t)MXCSR_STATUS_BITS) == MXCSR_DEFAULT;
    if (!file->part_offsets[0])
        find_xsave_layout(file);
    for (size_t i = 0; i < COUNT_OF(xsave_parts); i++) {
        const struct xsave_part *part = &xsave_parts[i];
        size_t at = file->part_offsets[i];
        if (at && at + (size_t)part->count * part->size <= into.iov_len)
            fetch_part(file, part, area + at);
    }
}

void cpu_load(struct cpu *cpu, const struct stopped_thread *thread)
{
    const struct user_regs_struct *r = &thread->registers;
    const uint64_t gprs[GPR_COUNT] = {r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp,
                                      r->rsi, r->rdi, r->r8,  r->r9,  r->r10, r->r11,
                                      r->r12, r->r13, r->r14, r->r15};
    memcpy(cpu->gprs, gprs, sizeof(gprs));
    memset(cpu->unknown, 0, sizeof(cpu->unknown));
    cpu->ip = r->rip;
    cpu->segment_bases[SEGMENT_FS] = r->fs_base;
    cpu->segment_bases[SEGMENT_GS] = r->gs_base;
    cpu->flags = (unsigned)r->eflags;
    cpu->known_flags = ARITHMETIC_FLAGS | DIRECTION;
    cpu->end = RUN_FULL;

    memset(cpu->vectors.known, 0, sizeof(cpu->vectors.known));
    memset(cpu->vectors.written, 0, sizeof(cpu->vectors.written));
    cpu->vectors.is_fetched = cpu->vectors.has_default_rounding = false;
    memory_reset(&cpu->memory, thread->tid);
}
#endif
