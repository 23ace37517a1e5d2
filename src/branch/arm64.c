#include "branch/instruction.h"

enum branch_kind arm64_read_instruction(struct cursor *code)
{
    static const struct {
        uint32_t mask, bits;
        enum branch_kind kind;
    } encodings[] = {
        {0xfc000000, 0x14000000, BRANCH_JUMP},          /* b */
        {0xfc000000, 0x94000000, BRANCH_CALL},          /* bl */
        {0xff000000, 0x54000000, BRANCH_CONDITIONAL},   /* b.cond */
        {0x7c000000, 0x34000000, BRANCH_CONDITIONAL},   /* cbz, cbnz, tbz, tbnz */
        {0xfeff0000, 0xd61f0000, BRANCH_INDIRECT_JUMP}, /* br, braa, brab */
        {0xfeff0000, 0xd63f0000, BRANCH_INDIRECT_CALL}, /* blr, blraa, blrab */
        {0xffff0000, 0xd65f0000, BRANCH_RETURN},        /* ret, retaa, retab */
    };
    uint32_t word = cursor_u32(code);

    if (code->overrun)
        return BRANCH_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        if ((word & encodings[i].mask) == encodings[i].bits)
            return encodings[i].kind;
    return BRANCH_NONE;
}
