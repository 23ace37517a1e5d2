/*
 * branchy ROUNDS: a loop whose every branch is known and labelled. `likely` is taken nine times in
 * ten, and `dispatch` then calls `often`; otherwise it calls `seldom`.
 */
#include <stdlib.h>

void loop(long rounds);

__asm__(".text\n"
        ".type loop, @function\n"
        "loop:     mov $10, %ecx\n"
        "top:      lea often(%rip), %rax\n"
        "          dec %ecx\n"
        "likely:   jnz dispatch\n"
        "rare:     mov $10, %ecx\n"
        "          lea seldom(%rip), %rax\n"
        "dispatch: call *%rax\n"
        "back:     dec %rdi\n"
        "again:    jnz top\n"
        "          ret\n"
        ".size loop, . - loop\n"
        ".type often, @function\n"
        "often:    ret\n"
        ".size often, . - often\n"
        ".type seldom, @function\n"
        "seldom:   ret\n"
        ".size seldom, . - seldom\n");

int main(int argc, char **argv)
{
    loop(strtol(argv[argc - 1], NULL, 10));
    return 0;
}
