/*
 * A conversion made of paired readings, for when the kernel offers none. Between two pairs it is
 * the line through them, so it follows a clock that drifts against the counter.
 */
#pragma once

#include <time.h>

#include "base/vector.h"
#include "clock/conversion.h"

/* Takes the tightest of a few tries. */
struct paired_reading paired_reading_take(clockid_t clock);

struct calibration_point {
    struct paired_reading pair;
    struct page_time line; /* for what follows the pair, up to the next */
};

/* A zeroed calibration is empty. */
struct calibration {
    VECTOR(struct calibration_point) points;
    uint64_t error_ns; /* between the first and the last pair */
    uint64_t steps;    /* how often a clock went back, which makes the earlier pairs void */
};

/* The number of pairs stays bounded: old ones are thinned out, and the error allows for it. */
MUST_CHECK struct pmuscope_error *calibration_add(struct calibration *calibration,
                                                  struct paired_reading pair);
void calibration_free(struct calibration *calibration);

/* The rest need this. */
static inline bool calibration_is_usable(const struct calibration *calibration)
{
    return calibration->points.count >= 2;
}

uint64_t calibration_to_time(const struct calibration *calibration, uint64_t counter);
uint64_t calibration_to_counter(const struct calibration *calibration, uint64_t time);

/* An estimate that grows with the distance from the pairs. */
uint64_t calibration_error_at(const struct calibration *calibration, uint64_t counter);

/* One line from the first pair to the last. */
struct page_time calibration_overall(const struct calibration *calibration);
