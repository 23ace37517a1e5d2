/* We cannot give a GPU known work, but its PMU and its sysfs files must tell the same story. */
#include "base/text.h"
#include "doctor/verify_steps.h"
#include "gpu/monitor.h"

enum {
    WATCH_SECONDS = 2,
    /* Both sources poll, at different moments, and i915 counts in whole MHz x seconds. */
    TOLERANCE_PERCENT = 10,
    LEAST_TOLERANCE_MHZ = 25,
};

static struct pmuscope_error *compare_metric(struct verification *verification, const char *address,
                                             const struct gpu_part *by_files,
                                             const struct gpu_part *by_pmu, enum gpu_metric metric)
{
    struct gpu_figure wanted = gpu_part_figure(by_files, metric);
    struct gpu_figure seen = gpu_part_figure(by_pmu, metric);
    char what[96];

    if (!wanted.known || seen.source != GPU_SOURCE_PMU)
        return NULL;
    double mhz = round(wanted.value);
    double tolerance = round(fmax(mhz * TOLERANCE_PERCENT / 100, LEAST_TOLERANCE_MHZ));
    snprintf(what, sizeof(what), "%s %s %s, as in sysfs", address, by_pmu->name,
             metric == GPU_ACTUAL_MHZ ? "actual" : "requested");
    return verify_expect(verification, what,
                         (struct expectation){fmax(mhz - tolerance, 0), mhz + tolerance, " MHz"},
                         seen.known ? round(seen.value) : NAN);
}

static struct pmuscope_error *compare_device(struct verification *verification,
                                             const struct gpu_device_reading *by_files,
                                             const struct gpu_device_reading *by_pmu)
{
    VECTOR_FOR_EACH(part, &by_pmu->parts) {
        VECTOR_FOR_EACH(twin, &by_files->parts) {
            if (part->kind != GPU_PART_GT || twin->kind != GPU_PART_GT ||
                !text_equal(part->name, twin->name))
                continue;
            TRY(compare_metric(verification, by_pmu->address, twin, part, GPU_ACTUAL_MHZ));
            TRY(compare_metric(verification, by_pmu->address, twin, part, GPU_REQUESTED_MHZ));
        }
    }
    return NULL;
}

struct pmuscope_error *verify_gpu(struct verification *verification)
{
    CLEANUP(gpu_monitor_cleanup) struct gpu_monitor *files = NULL, *pmu = NULL;
    CLEANUP(gpu_reading_free) struct gpu_reading by_files = {0}, by_pmu = {0};
    size_t checks_before = verification->checks.count;

    /* The PMU first: on Xe, opening it wakes the GPU. Its notes say only that. */
    TRY(gpu_monitor_create(&(struct gpu_monitor_options){.use_pmu = true, .closely = true}, NULL,
                           &pmu));
    TRY(gpu_monitor_create(&(struct gpu_monitor_options){.closely = true}, verification->notes,
                           &files));
    sleep(WATCH_SECONDS);
    TRY(gpu_monitor_read(pmu, &by_pmu));
    TRY(gpu_monitor_read(files, &by_files));
    for (size_t i = 0; i < MIN(by_files.devices.count, by_pmu.devices.count); i++)
        TRY(compare_device(verification, &by_files.devices.items[i], &by_pmu.devices.items[i]));
    if (verification->checks.count == checks_before)
        return verify_skip(verification, "no frequency can be read from both the PMU and sysfs");
    return NULL;
}
