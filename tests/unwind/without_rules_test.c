/* Made-up samples in code that has no call-frame information, as a JIT's has none. */
#include "support/unit.h"
#include "unwind/unwind.h"

#define CODE UINT64_C(0x7f00000000)
#define STACK UINT64_C(0x7ff0000000)
#define SIGNED(address) ((address) | UINT64_C(0x0025a68000000000))
#define USER ((uint64_t)PERF_CONTEXT_USER)

enum {
    X86_64_FP_SP_IP = 7 << 6,
    CAPACITY = 8
};
#define ARM64_FP_LR_SP_PC (UINT64_C(0xf) << 29)

#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})

static struct sample x86_64_sample(const uint64_t *stack, size_t size)
{
    static const uint64_t registers[] = {STACK, STACK, CODE + 1};
    return (struct sample){.misc = PERF_RECORD_MISC_USER,
                           .user_registers = {PERF_SAMPLE_REGS_ABI_64, X86_64_FP_SP_IP, registers},
                           .user_stack = (const uint8_t *)stack,
                           .user_stack_size = size};
}

static struct sample with_chain(struct sample sample, const uint64_t *chain, size_t size)
{
    sample.chain = chain;
    sample.chain_length = size / sizeof(*chain);
    return sample;
}

static void assert_unwinds(unsigned machine, struct sample sample, enum unwind_end end,
                           const uint64_t *expected, size_t size)
{
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(unwind_tables_cleanup) struct unwind_tables *tables = NULL;
    CLEANUP(unwinder_cleanup) struct unwinder *unwinder = NULL;
    const struct address_space *space = NULL;
    assert_ok(address_space_map(&space, &arena,
                                &(struct mapping){CODE, CODE + 4096, .executable = true}));
    assert_ok(unwind_tables_create(machine, NULL, &tables));
    assert_ok(unwinder_create(tables, &unwinder));
    uint64_t frames[CAPACITY];
    struct unwind_result result = unwind_sample(unwinder, space, &sample, frames, CAPACITY);
    assert_int_equal(result.end, end);
    assert_int_equal(result.count * sizeof(*frames), size);
    if (size)
        assert_memory_equal(frames, expected, size);
}

static void frame_pointers_end_where_they_lead_to_no_code(void **state)
{
    assert_unwinds(EM_X86_64, x86_64_sample(WORDS(STACK + 16, CODE + 2, STACK + 32, 12345)),
                   UNWIND_NO_RULE, WORDS(CODE + 1, CODE + 2));
}

static void a_frame_pointer_that_loops_ends(void **state)
{
    assert_unwinds(EM_X86_64, x86_64_sample(WORDS(STACK, CODE + 2)), UNWIND_NO_RULE,
                   WORDS(CODE + 1, CODE + 2));
}

static void a_chain_that_joins_goes_past_the_copy(void **state)
{
    struct sample sample = x86_64_sample(WORDS(STACK + 64, CODE + 2));
    assert_unwinds(EM_X86_64, with_chain(sample, WORDS(USER, CODE + 1, CODE + 2, CODE + 3, 99)),
                   UNWIND_COPY_ENDED, WORDS(CODE + 1, CODE + 2, CODE + 3));
}

static void a_chain_that_differs_is_not_used(void **state)
{
    struct sample sample = x86_64_sample(WORDS(STACK + 64, CODE + 2));
    assert_unwinds(EM_X86_64, with_chain(sample, WORDS(USER, CODE + 1, CODE + 7, CODE + 3)),
                   UNWIND_COPY_ENDED, WORDS(CODE + 1, CODE + 2));
}

static void too_many_frames_are_cut(void **state)
{
    uint64_t stack[4 * CAPACITY], expected[CAPACITY];
    for (size_t i = 0; i < COUNT_OF(stack); i++)
        stack[i] = i % 2 ? CODE + 1 : STACK + 8 * (i + 2);
    for (size_t i = 0; i < CAPACITY; i++)
        expected[i] = CODE + 1;
    assert_unwinds(EM_X86_64, x86_64_sample(stack, sizeof(stack)), UNWIND_TOO_DEEP, expected,
                   sizeof(expected));
}

static void signatures_are_stripped_in_the_copy_and_in_the_chain(void **state)
{
    const uint64_t registers[] = {STACK, SIGNED(CODE + 8), STACK, CODE + 4};
    struct sample sample = x86_64_sample(WORDS(STACK + 64, SIGNED(CODE + 8)));
    sample.user_registers =
        (struct sample_registers){PERF_SAMPLE_REGS_ABI_64, ARM64_FP_LR_SP_PC, registers};
    assert_unwinds(EM_AARCH64,
                   with_chain(sample, WORDS(USER, CODE + 4, CODE + 8, SIGNED(CODE + 12))),
                   UNWIND_COPY_ENDED, WORDS(CODE + 4, CODE + 8, CODE + 12));
}

static void kernel_threads_and_exits_have_no_user_stack(void **state)
{
    struct sample exiting = x86_64_sample(NULL, 0);
    exiting.misc = PERF_RECORD_MISC_KERNEL;
    assert_unwinds(EM_X86_64, exiting, UNWIND_NO_USER_STACK, NULL, 0);
    assert_unwinds(EM_X86_64, (struct sample){.misc = PERF_RECORD_MISC_KERNEL},
                   UNWIND_NO_USER_STACK, NULL, 0);
    /* A fault that grows the stack has no copy either, but it has a chain. */
    assert_unwinds(EM_X86_64, with_chain(exiting, WORDS(USER, CODE + 1)), UNWIND_COPY_ENDED,
                   WORDS(CODE + 1));
}

static void a_32_bit_process_keeps_its_chain(void **state)
{
    struct sample sample = with_chain(x86_64_sample(WORDS(0)), WORDS(USER, 0x8048000, 0x8048100));
    sample.user_registers.abi = PERF_SAMPLE_REGS_ABI_32;
    assert_unwinds(EM_X86_64, sample, UNWIND_32_BIT, WORDS(0x8048000, 0x8048100));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frame_pointers_end_where_they_lead_to_no_code),
        cmocka_unit_test(a_frame_pointer_that_loops_ends),
        cmocka_unit_test(a_chain_that_joins_goes_past_the_copy),
        cmocka_unit_test(a_chain_that_differs_is_not_used),
        cmocka_unit_test(too_many_frames_are_cut),
        cmocka_unit_test(signatures_are_stripped_in_the_copy_and_in_the_chain),
        cmocka_unit_test(kernel_threads_and_exits_have_no_user_stack),
        cmocka_unit_test(a_32_bit_process_keeps_its_chain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
