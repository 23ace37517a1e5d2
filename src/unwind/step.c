#include "unwind/step.h"

enum {
    /* A frame pointer that leads further than this holds something else. */
    MAX_FRAME_SIZE = 8 << 20
};

static enum step follow(const struct cfi_rule *rule, unsigned number, uint64_t cfa,
                        const struct stack_copy *stack, const struct frame *frame, uint64_t *value)
{
    switch (rule->how) {
    case CFI_UNDEFINED:
        return STEP_BAD;
    case CFI_IS_OFFSET:
        *value = cfa + rule->offset;
        return STEP_DONE;
    case CFI_IS_EXPRESSION:
        return expression_evaluate(rule, frame, stack, &cfa, value);
    case CFI_AT_EXPRESSION: {
        uint64_t slot;
        enum step outcome = expression_evaluate(rule, frame, stack, &cfa, &slot);
        return outcome != STEP_DONE || stack_read(stack, slot, value) ? outcome : STEP_PAST_COPY;
    }
    case CFI_AT_OFFSET:
        if (!was_popped(stack, cfa + rule->offset))
            return stack_read(stack, cfa + rule->offset, value) ? STEP_DONE : STEP_PAST_COPY;
        break;
    case CFI_IS_REGISTER:
        number = rule->base;
        break;
    }
    if (!frame_knows(frame, number))
        return STEP_UNKNOWN_REGISTER;
    *value = frame->registers[number] + (rule->how == CFI_IS_REGISTER ? rule->offset : 0);
    return STEP_DONE;
}

/*
 * In a function that realigns its stack, GCC says that the frame pointer is saved where it points,
 * and goes on saying so after the epilogue has restored it. It then points outside the frame.
 */
static bool fp_is_restored(const struct machine *machine, const struct cfi_row *row, uint64_t cfa,
                           const struct frame *frame)
{
    uint64_t fp = frame->registers[machine->fp];
    return is_saved_where_it_points(row, machine->fp) && frame_knows(frame, machine->fp) &&
           (fp >= cfa || fp < frame->registers[machine->sp]);
}

enum step step_by_row(const struct machine *machine, const struct found_row *found,
                      const struct stack_copy *stack, struct frame *frame)
{
    const struct cfi_row *row = &found->rows.row;
    unsigned returns = (unsigned)found->function.return_register;
    if (row->registers[returns].how == CFI_UNDEFINED)
        return STEP_OUTERMOST;
    if (row->registers[returns].how == CFI_SAME && returns == machine->pc)
        return STEP_BAD;

    uint64_t cfa, value;
    enum step outcome = row->cfa.how == CFI_IS_EXPRESSION
                            ? expression_evaluate(&row->cfa, frame, stack, NULL, &cfa)
                            : follow(&row->cfa, NO_REGISTER, 0, stack, frame, &cfa);
    if (outcome != STEP_DONE)
        return outcome;

    struct frame caller = {0};
    for (unsigned number = 0; number <= machine->pc || number <= returns; number++) {
        outcome = follow(&row->registers[number], number, cfa, stack, frame, &value);
        if (outcome == STEP_DONE)
            frame_set(&caller, number, value);
        else if (number == returns)
            return outcome;
    }
    if (fp_is_restored(machine, row, cfa, frame))
        frame_set(&caller, machine->fp, frame->registers[machine->fp]);
    frame_set(&caller, machine->pc, caller.registers[returns]);
    if (row->registers[machine->sp].how == CFI_SAME || !frame_knows(&caller, machine->sp))
        frame_set(&caller, machine->sp, cfa);
    *frame = caller;
    return STEP_DONE;
}

enum step step_over_signal(const struct machine *machine, const struct stack_copy *stack,
                           struct frame *frame)
{
    struct frame interrupted = {0};
    for (unsigned number = 0; number <= machine->pc; number++) {
        uint64_t value, slot = frame->registers[machine->sp] + machine->signal_frame_offset(number);
        if (!stack_read(stack, slot, &value))
            return STEP_PAST_COPY;
        frame_set(&interrupted, number, value);
    }
    *frame = interrupted;
    return STEP_DONE;
}

enum step step_by_frame_record(const struct machine *machine, const struct stack_copy *stack,
                               struct frame *frame)
{
    uint64_t record = frame->registers[machine->fp], fp, pc;
    if (!frame_knows(frame, machine->fp) || record % sizeof(uint64_t) ||
        record - frame->registers[machine->sp] > MAX_FRAME_SIZE)
        return STEP_NO_RULE;
    if (!stack_read(stack, record, &fp) || !stack_read(stack, record + sizeof(fp), &pc))
        return STEP_PAST_COPY;
    frame->known = 0;
    frame_set(frame, machine->pc, pc);
    frame_set(frame, machine->fp, fp);
    frame_set(frame, machine->sp, record + sizeof(fp) + sizeof(pc));
    return STEP_DONE;
}
