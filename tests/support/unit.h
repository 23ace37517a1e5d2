/* What every cmocka program includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define assert_ok(call)                                                  \
    do {                                                                 \
        struct pmuscope_error *failure_ = (call);                        \
        if (failure_)                                                    \
            fail_msg("%s: %s", #call, pmuscope_error_message(failure_)); \
    } while (0)

/* The call fails, with `text` somewhere in its message or remedy. */
#define assert_fails(call, text)                                                        \
    do {                                                                                \
        struct pmuscope_error *failure_ = (call);                                       \
        assert_non_null(failure_);                                                      \
        const char *remedy_ = pmuscope_error_remedy(failure_);                          \
        if (!strstr(pmuscope_error_message(failure_), text) &&                          \
            !(remedy_ && strstr(remedy_, text)))                                        \
            fail_msg("'%s' does not say '%s'", pmuscope_error_message(failure_), text); \
        pmuscope_error_free(failure_);                                                  \
    } while (0)

#define skip_because(reason)           \
    do {                               \
        print_message("%s\n", reason); \
        skip();                        \
    } while (0)

/* Seeded random numbers for property tests. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 31) * UINT64_C(0xd6e8feb86659fd93);
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ value >> 32;
}
