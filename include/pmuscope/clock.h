/*
 * Converts the processor's counter (the TSC, or CNTVCT_EL0) to the time in perf samples, and back.
 *
 *     struct pmuscope_clock *clock;
 *     pmuscope_clock_open(PMUSCOPE_CLOCK_SAMPLES, &clock);
 *     uint64_t counter = pmuscope_clock_counter();
 *     ...
 *     pmuscope_clock_update(clock);
 *     uint64_t ns = pmuscope_clock_to_time(clock, counter);
 *
 * Threads may share a clock while none of them updates it. The child of a fork must open its own.
 */
#ifndef PMUSCOPE_CLOCK_H
#define PMUSCOPE_CLOCK_H

#include <pmuscope/error.h>
#include <stdint.h>

PMUSCOPE_BEGIN_DECLS

struct perf_event_attr;
struct pmuscope_clock;

/*
 * The clock that `pmuscope record` uses without -k: the kernel's own perf clock where the kernel
 * tells how to convert to it, and otherwise CLOCK_MONOTONIC_RAW.
 */
#define PMUSCOPE_CLOCK_SAMPLES (-1)

/* The counter, read after every earlier instruction. It needs no clock. */
PMUSCOPE_API uint64_t pmuscope_clock_counter(void);

/*
 * `id` is PMUSCOPE_CLOCK_SAMPLES or a clock such as CLOCK_MONOTONIC. Without the kernel's
 * conversion, this takes 10 ms to measure one.
 */
PMUSCOPE_API struct pmuscope_error *pmuscope_clock_open(int id, struct pmuscope_clock **clock);

/* Accepts NULL. */
PMUSCOPE_API void pmuscope_clock_close(struct pmuscope_clock *clock);

/* Sets use_clockid and clockid, so that an event of your own stamps its samples with this clock. */
PMUSCOPE_API void pmuscope_clock_apply(const struct pmuscope_clock *clock,
                                       struct perf_event_attr *attr);

/*
 * Refines a measured conversion and follows its drift, in about a microsecond. Readings from
 * between two updates convert best, so update after reading and before converting.
 */
PMUSCOPE_API struct pmuscope_error *pmuscope_clock_update(struct pmuscope_clock *clock);

/* In nanoseconds. */
PMUSCOPE_API uint64_t pmuscope_clock_to_time(const struct pmuscope_clock *clock, uint64_t counter);

/* The first reading whose time is at least `time`; 0 for a time before the counter started. */
PMUSCOPE_API uint64_t pmuscope_clock_to_counter(const struct pmuscope_clock *clock, uint64_t time);

/* How many nanoseconds this reading's time may be off: 0 with the kernel's conversion. */
PMUSCOPE_API uint64_t pmuscope_clock_error(const struct pmuscope_clock *clock, uint64_t counter);

PMUSCOPE_END_DECLS

#endif
