/*
 * Opens, enables, reads and closes Xe events, except while the file "pause" exists, until the file
 * "stop" does. Prints how many.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    XE_EVENT_IDS = 5,
    GT_SHIFT = 60,
    LONGEST_HOLD_US = 8000,
    LONGEST_REST_US = 10000,
};

static unsigned seed;

static unsigned below(unsigned limit)
{
    return (unsigned)rand_r(&seed) % limit;
}

static bool read_type(uint32_t *type)
{
    char text[16] = "";
    int fd = open("/sys/bus/event_source/devices/xe_0000_00_02.0/type", O_RDONLY);
    bool found = fd >= 0 && read(fd, text, sizeof(text) - 1) > 0;

    if (fd >= 0)
        close(fd);
    *type = (uint32_t)strtoul(text, NULL, 10);
    return found;
}

static bool use_one_event(void)
{
    struct perf_event_attr attr = {.size = sizeof(attr), .disabled = 1};
    uint64_t count;

    if (!read_type(&attr.type))
        return false;
    attr.config = (1 + below(XE_EVENT_IDS)) | (uint64_t)below(2) << GT_SHIFT;

    /* The CPU, the device or the module may be away, and GT 1 has no render engine. */
    int event = (int)syscall(SYS_perf_event_open, &attr, -1, (int)below(2), -1, 0);

    if (event < 0)
        return false;
    if (ioctl(event, PERF_EVENT_IOC_ENABLE, 0))
        err(1, "enable");
    usleep(below(LONGEST_HOLD_US));
    if (read(event, &count, sizeof(count)) < 0)
        err(1, "read");
    if (below(2) && ioctl(event, PERF_EVENT_IOC_DISABLE, 0))
        err(1, "disable");
    close(event);
    return true;
}

int main(int count, char **arguments)
{
    unsigned used = 0;

    seed = count > 1 ? (unsigned)strtoul(arguments[1], NULL, 10) : 0;
    while (access("stop", F_OK) != 0) {
        if (access("pause", F_OK) != 0)
            used += use_one_event();
        usleep(below(LONGEST_REST_US));
    }
    printf("%u\n", used);
    return 0;
}
