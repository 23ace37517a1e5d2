/*
 * Opens events on itself and prints what happened, a JSON object for each argument. An argument is
 * "PMU KEY=NUMBER..."; " + " adds a group member, and " ; " an event of its own. With samples=N the
 * last event is run until it has that many.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define RING (64 * PAGE)
#define PATIENCE_SECONDS 20

struct request {
    struct perf_event_attr attr;
    uint64_t samples, new_period, calls;
};

struct sample {
    struct perf_event_header header;
    uint64_t ip, address, period;
    uint32_t raw_size, capabilities;
    uint64_t rest[]; /* the registers, weight, data source, physical address */
};

char probe_data[PAGE];

static uint32_t type_of(const char *pmu)
{
    char path[128];
    uint32_t type = PERF_TYPE_HARDWARE;

    snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", pmu);
    if (strcmp(pmu, "generic") != 0 && fscanf(fopen(path, "r"), "%u", &type) != 1)
        abort();
    return type;
}

static void set(struct request *request, const char *key, uint64_t value)
{
#define FIELD(object, name)    \
    if (!strcmp(key, #name)) { \
        (object).name = value; \
        return;                \
    }
    FIELD(request->attr, config)
    FIELD(request->attr, config1)
    FIELD(request->attr, config2)
    FIELD(request->attr, sample_period)
    FIELD(request->attr, freq)
    FIELD(request->attr, precise_ip)
    FIELD(request->attr, exclude_user)
    FIELD(request->attr, exclude_kernel)
    FIELD(request->attr, exclude_hv)
    FIELD(request->attr, exclude_idle)
    FIELD(request->attr, exclude_host)
    FIELD(request->attr, exclude_guest)
    FIELD(request->attr, sample_type)
    FIELD(request->attr, branch_sample_type)
    FIELD(*request, samples)
    FIELD(*request, new_period)
    FIELD(*request, calls)
    abort();
}

/* Leaves the separator that ended the event in *word, or NULL. */
static struct request parse_event(char **rest, char **word)
{
    struct request request = {
        .attr = {
            .type = type_of(strsep(rest, " ")),
            .size = sizeof(request.attr),
            .sample_period = 100000,
            .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD |
                           PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC |
                           PERF_SAMPLE_PHYS_ADDR,
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        }};

    while ((*word = strsep(rest, " ")) && strchr(*word, '=')) {
        const char *key = strsep(word, "=");

        set(&request, key, strtoull(*word, NULL, 0));
    }
    return request;
}

static void print_sample(const struct sample *sample)
{
    size_t count = sample->raw_size / sizeof(uint64_t);
    size_t words = (sample->header.size - sizeof(*sample)) / sizeof(uint64_t);

    printf("{\"misc\":%u,\"ip\":%lu,\"address\":%lu,\"period\":%lu,\"raw_size\":%u,"
           "\"capabilities\":%u,\"weight\":%lu,\"data_source\":%lu,\"physical\":%lu,\"raw\":[",
           sample->header.misc, sample->ip, sample->address, sample->period, sample->raw_size,
           sample->capabilities, sample->rest[count], sample->rest[count + 1],
           words > count + 2 ? sample->rest[count + 2] : 0);
    for (size_t i = 0; i < count; i++)
        printf("%s%lu", i ? "," : "", sample->rest[i]);
    printf("]}");
}

__attribute__((noinline)) void probe_work(uint64_t calls)
{
    for (volatile int i = 0; i < 20000; i++)
        continue;
    while (calls--)
        syscall(SYS_getppid);
}

/* The ring is never emptied, so records do not wrap. */
static void collect(int fd, const struct request *request)
{
    struct perf_event_mmap_page *page =
        mmap(NULL, PAGE + RING, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    const char *ring = (char *)page + PAGE;
    time_t deadline = time(NULL) + PATIENCE_SECONDS;
    uint64_t at = 0, samples = 0, others[PERF_RECORD_MAX] = {0}, counts[3];
    const struct sample *found[RING / sizeof(struct sample)];

    while (samples < request->samples && time(NULL) < deadline) {
        probe_work(request->calls);
        while (at < __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE)) {
            const struct sample *record = (const void *)(ring + at);

            at += record->header.size;
            if (record->header.type == PERF_RECORD_SAMPLE)
                found[samples++] = record;
            else
                others[record->header.type]++;
        }
    }
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    if (read(fd, counts, sizeof(counts)) < 0)
        abort();
    printf(",\"count\":%lu,\"enabled\":%lu,\"running\":%lu,\"throttles\":%lu,\"unthrottles\":%lu,"
           "\"code\":%lu,\"data\":%lu,\"samples\":[",
           counts[0], counts[1], counts[2], others[PERF_RECORD_THROTTLE],
           others[PERF_RECORD_UNTHROTTLE], (uintptr_t)probe_work, (uintptr_t)probe_data);
    for (uint64_t i = 0; i < samples && i < request->samples; i++) {
        printf("%s", i ? "," : "");
        print_sample(found[i]);
    }
    printf("]");
    munmap(page, PAGE + RING);
}

static void probe(char *rest)
{
    struct request request;
    char *separator = NULL;
    int leader = -1, fd, error;

    do {
        request = parse_event(&rest, &separator);
        fd = syscall(SYS_perf_event_open, &request.attr, 0, -1, leader, 0);
        error = fd < 0 ? errno : 0;
        leader = !separator || *separator == ';' ? -1 : leader < 0 ? fd : leader;
    } while (separator && !error);
    if (!error && request.new_period && ioctl(fd, PERF_EVENT_IOC_PERIOD, &request.new_period))
        error = errno;
    printf("{\"error\":\"%s\"", error ? strerrorname_np(error) : "");
    if (!error && request.samples)
        collect(fd, &request);
    printf("}\n");
    closefrom(3);
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++)
        probe(arguments[i]);
    return 0;
}
