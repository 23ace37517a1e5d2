/*
 * open_cpu_event FIELD=VALUE... [+ FIELD=VALUE...]: opens events on itself and prints OK or the
 * last one's errno. `+` adds a member to the group, and `,` begins another group.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct request {
    struct perf_event_attr attr;
    __u64 later_period;
};

static void set_field(struct request *request, const char *word)
{
    __u64 value = strtoull(strchr(word, '=') + 1, NULL, 0);

#define SET(name, field)                            \
    if (strncmp(word, name "=", sizeof(name)) == 0) \
    request->field = value
    SET("type", attr.type);
    SET("config", attr.config);
    SET("period", attr.sample_period);
    SET("freq", attr.freq);
    SET("precise", attr.precise_ip);
    SET("branches", attr.branch_sample_type);
    SET("exclude_kernel", attr.exclude_kernel);
    SET("exclude_hv", attr.exclude_hv);
    SET("later_period", later_period);
}

static int open_request(struct request *request, int leader)
{
    request->attr.size = sizeof(request->attr);
    request->attr.sample_type = PERF_SAMPLE_BRANCH_STACK;
    request->attr.disabled = leader < 0;
    int event = (int)syscall(SYS_perf_event_open, &request->attr, 0, -1, leader, 0);

    if (event >= 0 && request->later_period &&
        ioctl(event, PERF_EVENT_IOC_PERIOD, &request->later_period))
        return -1;
    return event;
}

int main(int argc, char **argv)
{
    struct request request = {0};
    int leader = -1;

    for (int i = 1; i < argc; i++) {
        if (strchr(argv[i], '=')) {
            set_field(&request, argv[i]);
            continue;
        }
        int event = open_request(&request, leader);

        if (event < 0)
            return 1;
        leader = argv[i][0] == '+' ? event : -1;
    }
    puts(open_request(&request, leader) < 0 ? strerrorname_np(errno) : "OK");
    return 0;
}
