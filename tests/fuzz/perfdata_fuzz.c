/* A whole recording: reading, task states, stacks, totals and names. */
#include <sys/mman.h>

#include "base/file.h"
#include "perfdata/summary.h"
#include "profile/table.h"

static struct pmuscope_error *summarize(const char *path)
{
    CLEANUP(reader_cleanup) struct reader *reader = NULL;
    CLEANUP(recording_summary_free) struct recording_summary summary = {0};
    TRY(reader_open(path, NULL, &reader));
    return recording_summarize(reader, NULL, NULL, &summary);
}

static struct pmuscope_error *report(const char *path)
{
    /* The empty folder keeps this machine's binaries out of it. */
    struct analysis_options options = {
        .input = path, .symbols = {.symfs = "/var/empty/pmuscope", .kallsyms = "/dev/null"}};
    unsigned keys = KEY_BIT(KEY_SYMBOL) | KEY_BIT(KEY_TID) | KEY_BIT(KEY_REGION);
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    CLEANUP(profile_free) struct profile profile = {0};
    CLEANUP(names_free) struct names names = {0};
    CLEANUP(view_free) struct view view = {0};
    AUTO_FREE struct table table = {0};
    TRY(analysis_open(&options, NULL, &analysis));
    TRY(profile_build(&profile, analysis, &(struct profile_options){.by_cpu = true}));
    TRY(view_name_locations(&names, analysis, &profile, keys, true));
    TRY(view_build(&view, &profile, &names, analysis_main_measure(analysis), keys));
    return table_build(&table, &view, true, ORDER_BY_TOTAL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char path[64];
    AUTO_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
    if (!succeeded(file_write_all(fd, bytes, size, "the input")))
        abort();
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    if (succeeded(summarize(path)))
        succeeded(report(path));
    return 0;
}
