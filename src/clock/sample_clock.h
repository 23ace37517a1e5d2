/* The clock that stamps a recording's samples, for all else that must be on the same time line. */
#pragma once

#include <linux/perf_event.h>
#include <time.h>

#include "base/error.h"

/* In place of a clock id: the kernel's own perf clock if counters convert to it, else RAW. */
#define SAMPLE_CLOCK_BEST ((clockid_t)-1)

struct sample_clock;

MUST_CHECK struct pmuscope_error *sample_clock_create(clockid_t wanted,
                                                      struct sample_clock **clock);
void sample_clock_destroy(struct sample_clock *clock);
DEFINE_CLEANUP(sample_clock)

/* Makes an event stamp its records with this clock. */
void sample_clock_apply(const struct sample_clock *clock, struct perf_event_attr *attr);

/* Any thread may call this. It makes no system call. */
uint64_t sample_clock_now(const struct sample_clock *clock);
