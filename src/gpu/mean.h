/* A mean in which each value weighs as much as the time that it stands for. Zeroed, it is empty. */
#pragma once

#include "base/macros.h"

struct time_mean {
    double sum;
    uint64_t ns;
    double least, most;
};

static inline void time_mean_add(struct time_mean *mean, double value, uint64_t ns)
{
    if (!ns)
        return;
    mean->least = mean->ns ? MIN(mean->least, value) : value;
    mean->most = mean->ns ? MAX(mean->most, value) : value;
    mean->sum += value * (double)ns;
    mean->ns += ns;
}

/* The mean must not be empty. */
static inline double time_mean_value(const struct time_mean *mean)
{
    return mean->sum / (double)mean->ns;
}
