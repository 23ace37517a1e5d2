/*
 * Carries out steps on perf events, one for each argument, and prints a line for each that has a
 * result. An event is named by one small letter.
 *
 *   open A pmu=NAME|type=N [FIELD=VALUE...]   prints "ok" or the errno's name
 *   read A                                    prints the count, or those of the group
 *   enable A, disable A, reset A, close A, dup A B, sleep MS, sh COMMAND
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct request {
    struct perf_event_attr attr;
    int pid, cpu, group;
    unsigned long flags;
};

static int events[26];

static int *event_named(const char *name)
{
    if (*name < 'a' || *name > 'z')
        errx(2, "no event is named %s", name);
    return &events[*name - 'a'];
}

static uint32_t type_of(const char *pmu)
{
    char path[128], text[16] = "";

    snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", pmu);
    int fd = open(path, O_RDONLY);

    if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
        err(2, "%s", path);
    close(fd);
    return (uint32_t)strtoul(text, NULL, 10);
}

static void set_field(struct request *request, const char *name, const char *text)
{
    struct perf_event_attr *attr = &request->attr;
    uint64_t value = strtoull(text, NULL, 0);

    if (!strcmp(name, "pmu") || !strcmp(name, "type")) {
        attr->type = *name == 'p' ? type_of(text) : (uint32_t)value;
    } else if (!strcmp(name, "config")) {
        attr->config = value;
    } else if (!strcmp(name, "period") || !strcmp(name, "freq")) {
        attr->sample_period = value;
        attr->freq = *name == 'f';
    } else if (!strcmp(name, "sample_type")) {
        attr->sample_type = value;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
    } else if (!strcmp(name, "read_format")) {
        attr->read_format = value;
    } else if (!strcmp(name, "disabled")) {
        attr->disabled = 1;
    } else if (!strcmp(name, "exclude")) {
        attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = attr->exclude_idle = 1;
        attr->exclude_host = attr->exclude_guest = 1;
    } else if (!strcmp(name, "pid")) {
        request->pid = (int)value;
    } else if (!strcmp(name, "cpu")) {
        request->cpu = (int)value;
    } else if (!strcmp(name, "group")) {
        request->group = *event_named(text);
    } else if (!strcmp(name, "cgroup")) {
        request->pid = open(text, O_RDONLY);
        request->flags = PERF_FLAG_PID_CGROUP;
        if (request->pid < 0)
            err(2, "%s", text);
    } else {
        errx(2, "unknown field %s", name);
    }
}

static void open_event(char *words)
{
    struct request request = {.attr.size = sizeof(request.attr), .pid = -1, .group = -1};
    int *event = event_named(strsep(&words, " "));

    while (words) {
        char *value = strsep(&words, " ");
        const char *name = strsep(&value, "=");

        set_field(&request, name, value ? value : "");
    }
    *event = (int)syscall(SYS_perf_event_open, &request.attr, request.pid, request.cpu,
                          request.group, request.flags | PERF_FLAG_FD_CLOEXEC);
    puts(*event < 0 ? strerrorname_np(errno) : "ok");
}

static void read_event(int event)
{
    uint64_t values[16];
    ssize_t size = read(event, values, sizeof(values));

    if (size <= 0)
        err(1, "read");

    size_t count = (size_t)size / sizeof(values[0]);

    for (size_t i = count > 1; i < count; i++)
        printf("%" PRIu64 "%c", values[i], i + 1 < count ? ' ' : '\n');
}

static int carry_out(const char *verb, char *rest)
{
    if (!strcmp(verb, "open"))
        open_event(rest);
    else if (!strcmp(verb, "read"))
        read_event(*event_named(rest));
    else if (!strcmp(verb, "dup"))
        *event_named(rest + 2) = dup(*event_named(rest));
    else if (!strcmp(verb, "enable"))
        return ioctl(*event_named(rest), PERF_EVENT_IOC_ENABLE, 0);
    else if (!strcmp(verb, "disable"))
        return ioctl(*event_named(rest), PERF_EVENT_IOC_DISABLE, 0);
    else if (!strcmp(verb, "reset"))
        return ioctl(*event_named(rest), PERF_EVENT_IOC_RESET, 0);
    else if (!strcmp(verb, "close"))
        return close(*event_named(rest));
    else if (!strcmp(verb, "sleep"))
        return usleep((useconds_t)strtoul(rest, NULL, 10) * 1000);
    else
        return strcmp(verb, "sh") != 0 || system(rest); /* NOLINT(cert-env33-c) */
    return 0;
}

int main(int count, char **steps)
{
    setlinebuf(stdout);
    for (int i = 1; i < count; i++) {
        char *rest = steps[i];
        const char *verb = strsep(&rest, " ");

        if (!rest || carry_out(verb, rest))
            err(1, "step %d, %s", i, verb);
    }
    return 0;
}
