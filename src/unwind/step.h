/* The ways from a frame to its caller's. Each leaves the frame as it was unless it succeeds. */
#pragma once

#include "unwind/frame.h"
#include "unwind/section_rules.h"

enum step step_by_row(const struct machine *machine, const struct found_row *found,
                      const struct stack_copy *stack, struct frame *frame);

enum step step_over_signal(const struct machine *machine, const struct stack_copy *stack,
                           struct frame *frame);

enum step step_by_frame_record(const struct machine *machine, const struct stack_copy *stack,
                               struct frame *frame);

/*
 * An epilogue pops registers without saying so in its call-frame information. Their slots are then
 * below the stack pointer, where nothing is copied, and the registers hold the caller's values.
 */
static inline bool was_popped(const struct stack_copy *stack, uint64_t slot)
{
    return slot < stack->start;
}

/* Forgets all registers but the three that a simple rule uses. */
static inline enum step step_by_rule(const struct machine *machine, const struct rule *rule,
                                     const struct stack_copy *stack, struct frame *frame)
{
    unsigned pc = machine->pc, sp = machine->sp, fp = machine->fp;
    uint64_t *registers = frame->registers, known = frame->known & register_bit(fp);
    if (UNLIKELY(rule->cfa_from_fp && !known))
        return STEP_UNKNOWN_REGISTER;
    uint64_t cfa = registers[rule->cfa_from_fp ? fp : sp] + (uint64_t)rule->cfa_offset;

    if (UNLIKELY(rule->returns_to_link)) {
        if (!frame_knows(frame, machine->link))
            return STEP_UNKNOWN_REGISTER;
        registers[pc] = registers[machine->link];
    } else if (!stack_read(stack, cfa + (uint64_t)rule->return_offset, &registers[pc])) {
        return STEP_PAST_COPY;
    }
    uint64_t slot = cfa + (uint64_t)rule->fp_offset;
    if (rule->saves_fp && !was_popped(stack, slot))
        known = stack_read(stack, slot, &registers[fp]) ? register_bit(fp) : 0;
    registers[sp] = cfa;
    frame->known = known | register_bit(pc) | register_bit(sp);
    return STEP_DONE;
}
