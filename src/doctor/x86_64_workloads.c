#include "doctor/x86_64_workloads.h"

#ifdef __x86_64__

#define LABEL(name) ".globl " #name "\n.hidden " #name "\n" #name ": "
#define FUNCTION(name) ".type " #name ", @function\n" LABEL(name)
#define END(name) ".size " #name ", . - " #name "\n"

/* The lea before each conditional jump keeps the processor from fusing it with the dec. */
/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign 64\n"
        FUNCTION(known_branch_loop) "mov $4, %ecx\n"
        LABEL(known_top)            "dec %ecx\n"
                                    "lea known_often(%rip), %rax\n"
        LABEL(known_likely)         "jnz known_dispatch\n"
                                    "mov $4, %ecx\n"
                                    "lea known_seldom(%rip), %rax\n"
        LABEL(known_dispatch)       "call *%rax\n"
        LABEL(known_back)           "inc %rdx\n"
        LABEL(known_again)          "jmp known_top\n"
        END(known_branch_loop)
        FUNCTION(known_often)       "ret\n"
        END(known_often)
        FUNCTION(known_seldom)      "ret\n"
        END(known_seldom)

        ".balign 64\n"
        FUNCTION(known_memory_loop) "mov $4, %ecx\n"
                                    "lea known_data(%rip), %rdi\n"
                                    "mov %ecx, 4096(%rdi)\n"
        LABEL(known_load)           "mov (%rdi), %rax\n"
        LABEL(known_store)          "mov %ecx, 64(%rdi)\n"
                                    "dec %ecx\n"
                                    "lea 1(%rdx), %rdx\n"
        LABEL(known_skip)           "jnz known_load\n"
                                    "mov $4, %ecx\n"
                                    "clflush 4096(%rdi)\n"
                                    "mfence\n"
        LABEL(known_miss)           "mov 4096(%rdi), %rax\n"
        LABEL(known_repeat)         "jmp known_load\n"
        END(known_memory_loop)
        LABEL(known_memory_end)     "ud2\n"
        ".popsection\n"

        ".pushsection .bss\n"
        ".balign 64\n"
        ".type known_data, @object\n"
        LABEL(known_data)           ".zero 4096 + 64\n"
        END(known_data)
        ".popsection\n");
/* clang-format on */

#endif
