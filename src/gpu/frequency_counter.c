#include "gpu/frequency_counter.h"

#include <math.h>

#include "base/file.h"
#include "base/now.h"
#include "base/text.h"
#include "gpu/event.h"
#include "pmu/open.h"

enum {
    PROBE_LEAST_READS = 4,
    PROBE_MOST_READS = 64,
    READS_OF_A_CHANGE = 4,
    FASTER_THAN_ANY_GPU_MHZ = 10000,
};

#define INTEGRAL_LAG_NS (6 * NS_PER_MS)
#define LATE_POLL_NS (50 * NS_PER_MS)

int gpu_open_pmu_event(const struct pmu *pmu, uint64_t config, uint64_t read_format, int group_fd)
{
    struct perf_event_attr attr = {
        .size = sizeof(attr), .type = pmu->type, .config = config, .read_format = read_format};
    struct open_target target = OPEN_TARGET(-1, pmu->cpus.count ? pmu->cpus.items[0] : 0);
    target.group_fd = group_fd;
    return attr_open(&attr, target);
}

static bool read_count(int fd, uint64_t *count)
{
    return read(fd, count, sizeof(*count)) == sizeof(*count);
}

/*
 * The requested frequency is never 0, so an instantaneous count grows at every read, and soon by
 * more than any integral could in so short a time.
 */
static struct pmuscope_error *probe_design(const struct pmu *pmu, unsigned gt, bool *instantaneous)
{
    uint64_t config, count = 0, start_ns = now_ns(CLOCK_MONOTONIC);
    if (!gpu_event_config(pmu, GPU_EVENT_REQUESTED_FREQUENCY, (struct gpu_event_place){.gt = gt},
                          &config))
        return error_new(ENOENT, "%s has no requested frequency to tell its design by", pmu->name);
    AUTO_CLOSE int fd = gpu_open_pmu_event(pmu, config, 0, -1);
    *instantaneous = false;
    for (int reads = 1; reads <= PROBE_MOST_READS && !*instantaneous; reads++) {
        uint64_t previous = count;
        if (fd < 0 || !read_count(fd, &count))
            return error_from_errno("cannot read the requested frequency of %s", pmu->name);
        if (count == previous)
            break;
        uint64_t elapsed_ns = now_ns(CLOCK_MONOTONIC) - start_ns + INTEGRAL_LAG_NS;
        *instantaneous = reads >= PROBE_LEAST_READS &&
                         count > FASTER_THAN_ANY_GPU_MHZ * elapsed_ns / NS_PER_SECOND;
    }
    return NULL;
}

static struct pmuscope_error *find_driver_link(const struct pmu_set *pmus, const struct pmu *pmu,
                                               char **link)
{
    const char *suffix = strchr(pmu->name, '_');
    if (!suffix)
        return NULL;
    AUTO_FREE char *address = strdup(suffix + 1);
    TRY_ALLOC(address);
    for (char *at = address; (at = strchr(at, '_'));)
        *at = ':';
    AUTO_FREE char *path = text_format("%s/bus/pci/devices/%s/driver", pmus->sysfs, address);
    TRY_ALLOC(path);
    if (access(path, F_OK) == 0)
        *link = TAKE(path);
    return NULL;
}

struct pmuscope_error *frequency_counter_adopt(struct frequency_counter *counter,
                                               const struct pmu_set *pmus, const struct pmu *pmu,
                                               unsigned gt, int fd)
{
    *counter = FREQUENCY_COUNTER_CLOSED;
    counter->fd = fd;
    counter->holds_gt_awake = gpu_pmu_is_xe(pmu);
    AUTO_FREE char *type_path = text_format("%s/type", pmu->path);
    TRY_ALLOC(type_path);
    TRY(file_open_regular(AT_FDCWD, type_path, &counter->type_fd));
    TRY(find_driver_link(pmus, pmu, &counter->driver_link));
    return probe_design(pmu, gt, &counter->instantaneous);
}

void frequency_counter_free(struct frequency_counter *counter)
{
    close_indirect(&counter->fd);
    close_indirect(&counter->type_fd);
    free(counter->driver_link);
    *counter = FREQUENCY_COUNTER_CLOSED;
}

/* The count of an unbound device stands still, which must not pass for 0 MHz. */
static bool device_is_gone(const struct frequency_counter *counter)
{
    char first;
    return pread(counter->type_fd, &first, 1, 0) < 0 ||
           (counter->driver_link && access(counter->driver_link, F_OK) != 0);
}

/*
 * Whenever anyone enables an event of this PMU, the kernel takes ours off and puts it back, which
 * adds a reading too. So a change is believed only as the least of several readings in a row.
 */
static bool read_instant(struct frequency_counter *counter, uint64_t *count, double *mhz)
{
    *count = counter->previous_count;
    *mhz = INFINITY;
    for (int reads = 0; reads < READS_OF_A_CHANGE && *mhz != counter->previous_mhz; reads++) {
        uint64_t before = *count;
        if (!read_count(counter->fd, count))
            return false;
        *mhz = MIN(*mhz, (double)(*count - before));
    }
    return true;
}

static void add(struct frequency_counter *counter, double mhz, uint64_t ns)
{
    time_mean_add(&counter->interval, mhz, ns);
    time_mean_add(&counter->run, mhz, ns);
}

void frequency_counter_poll(struct frequency_counter *counter)
{
    if (counter->gone)
        return;
    uint64_t count = 0;
    double mhz = 0;
    bool readable = counter->instantaneous ? read_instant(counter, &count, &mhz)
                                           : read_count(counter->fd, &count);
    uint64_t time_ns = now_ns(CLOCK_MONOTONIC), gap_ns = time_ns - counter->previous_ns;
    bool stands_still = counter->instantaneous ? mhz == 0 : count == counter->previous_count;
    counter->gone = !readable || (stands_still && device_is_gone(counter));
    if (counter->gone || !gap_ns)
        return;
    if (counter->has_previous && counter->instantaneous) {
        add(counter, counter->previous_mhz, gap_ns / 2);
        add(counter, mhz, gap_ns - gap_ns / 2);
        counter->late_ns += gap_ns > LATE_POLL_NS ? gap_ns : 0;
    } else if (counter->has_previous) {
        double mhz_seconds = (double)(count - counter->previous_count);
        add(counter, mhz_seconds * (double)NS_PER_SECOND / (double)gap_ns, gap_ns);
    }
    counter->has_previous = true;
    counter->previous_ns = time_ns;
    counter->previous_count = count;
    counter->previous_mhz = mhz;
}

struct gpu_frequency frequency_counter_mean(const struct frequency_counter *counter,
                                            const struct time_mean *mean)
{
    /* An integral moves only at the kernel's ticks, so a shorter time says nothing. */
    if (mean->ns < (counter->instantaneous ? 1 : 2 * INTEGRAL_LAG_NS))
        return (struct gpu_frequency){0};
    return (struct gpu_frequency){
        .known = true,
        .mhz = time_mean_value(mean),
        .has_range = counter->instantaneous,
        .min_mhz = mean->least,
        .max_mhz = mean->most,
        .covered_ns = mean->ns,
        .remark = counter->holds_gt_awake ? "mean with idle time included (GT held awake)"
                                          : "mean with idle time included as 0 MHz",
    };
}
