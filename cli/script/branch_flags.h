/* The parts of a branch entry's flags that only `script` shows. */
#pragma once

#include "branch/stack.h"

#define BRANCH_FLAG_IN_TRANSACTION UINT64_C(4)
#define BRANCH_FLAG_ABORT UINT64_C(8)

/* Since the branch before; 0 if the CPU does not count them. */
static inline unsigned branch_flags_cycles(uint64_t flags)
{
    return flags >> 4 & 0xffff;
}

/* NULL if the type is unknown. */
static inline const char *branch_type_name(unsigned type)
{
    static const char *const names[] = {NULL,       "COND", "UNCOND",  "IND",    "CALL",
                                        "IND_CALL", "RET",  "SYSCALL", "SYSRET", "COND_CALL",
                                        "COND_RET", "ERET", "IRQ",     "SERROR", "NO_TX"};
    return type < COUNT_OF(names) ? names[type] : NULL;
}
