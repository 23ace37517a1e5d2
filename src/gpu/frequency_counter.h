/*
 * A frequency event of either design. An instantaneous one adds the present MHz to its count at
 * each read, and is polled. An integral one counts MHz x seconds, and is divided by time.
 */
#pragma once

#include "gpu/mean.h"
#include "pmu/pmu.h"

struct gpu_frequency {
    bool known;
    double mhz;
    bool has_range;
    double min_mhz, max_mhz;
    uint64_t covered_ns;
    const char *remark; /* what kind of figure it is, and whether idle time is in it */
};

struct frequency_counter {
    int fd;
    int type_fd;       /* the PMU's sysfs file, which dies with the device */
    char *driver_link; /* goes a little earlier; NULL if the address is unknown */
    bool instantaneous;
    bool holds_gt_awake;
    bool gone;

    bool has_previous;
    uint64_t previous_ns;
    uint64_t previous_count;
    double previous_mhz;
    uint64_t late_ns; /* the length of all gaps between polls that were far too long */
    struct time_mean interval, run;
};

#define FREQUENCY_COUNTER_CLOSED ((struct frequency_counter){.fd = -1, .type_fd = -1})

/* Takes over `fd`, an enabled event that nobody else reads, and finds out its design. */
MUST_CHECK struct pmuscope_error *frequency_counter_adopt(struct frequency_counter *counter,
                                                          const struct pmu_set *pmus,
                                                          const struct pmu *pmu, unsigned gt,
                                                          int fd);
void frequency_counter_free(struct frequency_counter *counter);

/* Adds the time since the previous poll to both means. */
void frequency_counter_poll(struct frequency_counter *counter);

/* `mean` is the counter's interval or its run. */
struct gpu_frequency frequency_counter_mean(const struct frequency_counter *counter,
                                            const struct time_mean *mean);

/* Opens an event of a GPU's PMU on the CPU that the PMU names. -1 and errno on failure. */
int gpu_open_pmu_event(const struct pmu *pmu, uint64_t config, uint64_t read_format, int group_fd);
