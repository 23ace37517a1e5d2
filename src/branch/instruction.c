#include "branch/instruction.h"

#include <elf.h>

#include "branch/stack.h"

instruction_reader *instruction_reader_for(unsigned machine)
{
#ifdef __x86_64__
    if (machine == EM_X86_64)
        return x86_64_read_instruction;
#endif
    return machine == EM_AARCH64 ? arm64_read_instruction : NULL;
}

const char *branch_kind_name(enum branch_kind kind)
{
    static const char *const names[] = {
        [BRANCH_NONE] = "other",    [BRANCH_CONDITIONAL] = "conditional",
        [BRANCH_JUMP] = "jump",     [BRANCH_INDIRECT_JUMP] = "indirect-jump",
        [BRANCH_CALL] = "call",     [BRANCH_INDIRECT_CALL] = "indirect-call",
        [BRANCH_RETURN] = "return",
    };

    return names[kind];
}

enum branch_kind branch_kind_of_flags(uint64_t flags)
{
    switch (branch_flags_type(flags)) {
    case PERF_BR_UNKNOWN:
        return BRANCH_UNKNOWN;
    case PERF_BR_COND:
    case PERF_BR_COND_CALL:
    case PERF_BR_COND_RET:
        return BRANCH_CONDITIONAL;
    case PERF_BR_UNCOND:
        return BRANCH_JUMP;
    case PERF_BR_IND:
        return BRANCH_INDIRECT_JUMP;
    case PERF_BR_CALL:
        return BRANCH_CALL;
    case PERF_BR_IND_CALL:
        return BRANCH_INDIRECT_CALL;
    case PERF_BR_RET:
        return BRANCH_RETURN;
    default:
        return BRANCH_NONE;
    }
}
