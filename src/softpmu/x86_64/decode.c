#ifdef __x86_64__
#include "softpmu/x86_64/cpu.h"

struct decoded {
    ZydisDecodedInstruction head;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static uint8_t gpr_number(ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? (uint8_t)(whole - ZYDIS_REGISTER_RAX)
               : NO_GPR;
}

static bool translate_register(ZydisRegister name, struct operand *operand)
{
    uint8_t size = (uint8_t)(ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name) / 8);
    uint8_t number = (uint8_t)ZydisRegisterGetId(name);
    if (name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH)
        *operand = (struct operand){OPERAND_HIGH_BYTE, gpr_number(name), size};
    else if (name >= ZYDIS_REGISTER_AL && name <= ZYDIS_REGISTER_R15)
        *operand = (struct operand){OPERAND_GPR, gpr_number(name), size};
    else if (name >= ZYDIS_REGISTER_XMM0 && name <= ZYDIS_REGISTER_ZMM31)
        *operand = (struct operand){OPERAND_VECTOR, number, size};
    else if (name >= ZYDIS_REGISTER_K0 && name <= ZYDIS_REGISTER_K7)
        *operand = (struct operand){OPERAND_VECTOR, K0 + number, size};
    else
        return false;
    return true;
}

static bool translate_address(const ZydisDecodedOperandMem *memory, struct instruction *instruction)
{
    bool is_relative = memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP;
    instruction->displacement = (uint64_t)memory->disp.value +
                                (is_relative ? instruction->address + instruction->length : 0);
    instruction->base = gpr_number(memory->base);
    instruction->index = gpr_number(memory->index);
    instruction->scale = memory->scale;
    instruction->segment = memory->segment == ZYDIS_REGISTER_FS   ? SEGMENT_FS
                           : memory->segment == ZYDIS_REGISTER_GS ? SEGMENT_GS
                                                                  : SEGMENT_FLAT;
    return memory->type == ZYDIS_MEMOP_TYPE_MEM || memory->type == ZYDIS_MEMOP_TYPE_AGEN;
}

static bool translate_operand(const ZydisDecodedOperand *from, struct instruction *instruction,
                              struct operand *operand)
{
    switch (from->type) {
    case ZYDIS_OPERAND_TYPE_REGISTER:
        instruction->count++;
        return translate_register(from->reg.value, operand);
    case ZYDIS_OPERAND_TYPE_MEMORY:
        instruction->count++;
        *operand = (struct operand){OPERAND_MEMORY, 0, (uint8_t)(from->size / 8)};
        return translate_address(&from->mem, instruction);
    case ZYDIS_OPERAND_TYPE_IMMEDIATE:
        *operand = (struct operand){OPERAND_IMMEDIATE, 0, (uint8_t)(from->size / 8)};
        instruction->immediate = from->imm.value.u;
        if (from->imm.is_relative)
            instruction->immediate += instruction->address + instruction->length;
        return true;
    default:
        return false;
    }
}

static bool translate_operands(const struct decoded *decoded, struct instruction *instruction)
{
    size_t count = 0;
    for (size_t i = 0; i < decoded->head.operand_count_visible; i++) {
        const ZydisDecodedOperand *from = &decoded->operands[i];
        if (from->encoding == ZYDIS_OPERAND_ENCODING_MASK)
            instruction->mask = (uint8_t)(from->reg.value - ZYDIS_REGISTER_K0);
        else if (count == COUNT_OF(instruction->operands) ||
                 !translate_operand(from, instruction, &instruction->operands[count++]))
            return false;
    }
    return true;
}

static struct semantics find_semantics(const ZydisDecodedInstruction *head)
{
    static const struct semantics *const tables[] = {control_semantics,     integer_semantics,
                                                     bit_semantics,         vector_move_semantics,
                                                     vector_lane_semantics, float_semantics};
    uint8_t condition = head->opcode & 0xf;
    if (head->meta.category == ZYDIS_CATEGORY_CMOV)
        return (struct semantics){.execute = execute_conditional_move, .variant = condition};
    if (head->meta.category == ZYDIS_CATEGORY_SETCC)
        return (struct semantics){.execute = execute_conditional_set, .variant = condition};
    if (head->meta.category == ZYDIS_CATEGORY_COND_BR &&
        head->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
        (head->opcode >> 4 == 0x7 || head->opcode >> 4 == 0x8))
        return (struct semantics){.execute = execute_conditional_jump, .variant = condition};
    /* The string move shares its name with the scalar one. */
    if (head->meta.category == ZYDIS_CATEGORY_STRINGOP && head->mnemonic == ZYDIS_MNEMONIC_MOVSD)
        return (struct semantics){.execute = execute_move_string};

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct semantics *entry = tables[i]; entry->execute; entry++)
            if (entry->mnemonic == head->mnemonic)
                return *entry;
    return (struct semantics){0};
}

/* Forms that the semantics leave out. */
static bool is_unusual(const ZydisDecodedInstruction *head)
{
    bool is_narrowed = (head->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) && !head->raw.rex.W;
    return head->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
           (head->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE && is_narrowed) ||
           (head->meta.category == ZYDIS_CATEGORY_STRINGOP &&
            (head->address_width != 64 || head->attributes & ZYDIS_ATTRIB_HAS_SEGMENT)) ||
           (head->avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID &&
            !head->avx.broadcast.is_static) ||
           head->avx.rounding.mode != ZYDIS_ROUNDING_MODE_INVALID || head->avx.has_sae;
}

static bool translate(const struct decoded *decoded, struct instruction *instruction)
{
    const ZydisDecodedInstruction *head = &decoded->head;
    struct semantics semantics = find_semantics(head);
    if (!semantics.execute || is_unusual(head) || !translate_operands(decoded, instruction))
        return false;
    instruction->execute = semantics.execute;
    instruction->variant = semantics.variant;
    instruction->element_size = semantics.element_size;
    instruction->operand_size = head->operand_width / 8;
    instruction->zeroes_upper = head->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    instruction->zeroes_masked = head->avx.mask.mode == ZYDIS_MASK_MODE_ZEROING;
    return !instruction->mask || instruction->element_size;
}

/* Whether Zydis lists all that the instruction changes, and it does not trap. */
static bool has_listed_effects(const ZydisDecodedInstruction *head)
{
    if (head->mnemonic == ZYDIS_MNEMONIC_RDTSC || head->mnemonic == ZYDIS_MNEMONIC_RDTSCP ||
        head->mnemonic == ZYDIS_MNEMONIC_XGETBV || head->mnemonic == ZYDIS_MNEMONIC_ENDBR64)
        return true;
    switch (head->meta.category) {
    case ZYDIS_CATEGORY_AMX_TILE:
    case ZYDIS_CATEGORY_AVX512_VP2INTERSECT:
    case ZYDIS_CATEGORY_CET:
    case ZYDIS_CATEGORY_CLZERO:
    case ZYDIS_CATEGORY_ENQCMD:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_MOVDIR:
    case ZYDIS_CATEGORY_PKU:
    case ZYDIS_CATEGORY_RDWRFSGS:
    case ZYDIS_CATEGORY_SGX:
    case ZYDIS_CATEGORY_SYSTEM:
    case ZYDIS_CATEGORY_UINTR:
    case ZYDIS_CATEGORY_VTX:
    case ZYDIS_CATEGORY_WAITPKG:
    case ZYDIS_CATEGORY_XSAVE:
    case ZYDIS_CATEGORY_XSAVEOPT:
        return false;
    default:
        break;
    }
    switch (head->mnemonic) {
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64:
        return false;
    default:
        return !(head->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) &&
               head->meta.isa_ext != ZYDIS_ISA_EXT_RTM &&
               head->meta.isa_ext != ZYDIS_ISA_EXT_MONITORX;
    }
}

/* No instruction with semantics reads these. */
static bool is_untracked(ZydisRegister name)
{
    return (name >= ZYDIS_REGISTER_ST0 && name <= ZYDIS_REGISTER_MM7) ||
           ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_FLAGS;
}

static bool add_clobber(const ZydisDecodedOperand *written, struct instruction *instruction)
{
    if (written->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        instruction->clobbered.memory_size = written->size / 8;
        return written->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT && written->size &&
               translate_address(&written->mem, instruction);
    }
    struct operand operand;
    if (!translate_register(written->reg.value, &operand))
        return is_untracked(written->reg.value);
    if (operand.kind == OPERAND_VECTOR)
        instruction->clobbered.vectors |= UINT64_C(1) << operand.number;
    else
        instruction->clobbered.gprs |= (uint16_t)(1 << operand.number);
    return true;
}

static bool translate_to_clobbers(const struct decoded *decoded, struct instruction *instruction)
{
    memset(&instruction->clobbered, 0, sizeof(instruction->clobbered));
    instruction->execute = execute_clobber;
    /* Zydis leaves out these flags, and the pointers that some string instructions advance. */
    if (decoded->head.mnemonic == ZYDIS_MNEMONIC_VTESTPS ||
        decoded->head.mnemonic == ZYDIS_MNEMONIC_VTESTPD)
        instruction->flags_written = ARITHMETIC_FLAGS;
    if (decoded->head.meta.category == ZYDIS_CATEGORY_STRINGOP)
        instruction->clobbered.gprs = 1 << RSI | 1 << RDI;
    /* AMD's processors take this form for an exchange. */
    if (decoded->head.mnemonic == ZYDIS_MNEMONIC_PAUSE && decoded->head.raw.rex.B)
        instruction->clobbered.gprs = 1 << RAX | 1 << R8;
    for (size_t i = 0; i < decoded->head.operand_count; i++)
        if ((decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
            !add_clobber(&decoded->operands[i], instruction))
            return false;
    return has_listed_effects(&decoded->head) && !(instruction->clobbered.gprs >> RSP & 1);
}

bool instruction_decode(uint64_t address, const uint8_t *bytes, size_t size,
                        struct instruction *instruction)
{
    ZydisDecoder decoder;
    struct decoded decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded.head, decoded.operands)))
        return false;

    const ZydisAccessedFlags *flags = decoded.head.cpu_flags;
    *instruction = (struct instruction){
        .address = address,
        .length = decoded.head.length,
        .repeats = (decoded.head.attributes &
                    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) != 0,
        .has_short_address = decoded.head.address_width != 64,
        .flags_written =
            flags ? (uint16_t)(flags->modified | flags->set_0 | flags->set_1 | flags->undefined)
                  : 0};
    memcpy(instruction->bytes, bytes, instruction->length);
    if (!translate(&decoded, instruction) && !translate_to_clobbers(&decoded, instruction)) {
        instruction->execute = execute_end;
        instruction->variant = RUN_TRAP;
    }
    return true;
}
#endif
