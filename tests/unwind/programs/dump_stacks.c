/*
 * Writes to standard output what `perf record --call-graph dwarf -o -` would for a command's first
 * thread, on arm64, for which Debian's cross tools have no perf. It must all fit in one ring.
 */
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RING_SIZE = 16 << 20,
    RECORD_ATTR = 64,
    RECORD_FEATURE = 80,
    FEATURE_ARCH = 6
};

int main(int argc, char **argv)
{
    struct {
        char magic[8];
        uint64_t size;
        struct perf_event_header feature_header;
        uint64_t feature;
        uint32_t name_size;
        char name[12];
        struct perf_event_header attr_header;
        struct perf_event_attr attr;
    } start = {"PERFILE2",
               16,
               {RECORD_FEATURE, 0, 32},
               FEATURE_ARCH,
               12,
               "aarch64",
               {RECORD_ATTR, 0, 8 + sizeof(start.attr)},
               {.type = PERF_TYPE_SOFTWARE,
                .size = sizeof(start.attr),
                .config = PERF_COUNT_SW_CPU_CLOCK,
                .sample_period = 4000000,
                .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                               PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                               PERF_SAMPLE_STACK_USER,
                .sample_regs_user = (UINT64_C(1) << 33) - 1,
                .sample_stack_user = 32768,
                .disabled = 1,
                .enable_on_exec = 1,
                .exclude_kernel = 1,
                .exclude_callchain_user = 1,
                .mmap = 1,
                .mmap2 = 1,
                .build_id = 1,
                .comm = 1,
                .sample_id_all = 1}};
    pid_t child = fork();
    if (!child) {
        raise(SIGSTOP);
        execv(argv[1], argv + 1);
        _exit(127);
    }
    int status;
    waitpid(child, &status, WUNTRACED);
    int fd = (int)syscall(SYS_perf_event_open, &start.attr, child, -1, -1, 0);
    struct perf_event_mmap_page *ring =
        mmap(NULL, RING_SIZE + (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    kill(child, SIGCONT);
    waitpid(child, &status, 0);
    if (ring == MAP_FAILED || status != 0)
        return 1;
    fwrite(&start, sizeof(start), 1, stdout);
    fwrite((char *)ring + ring->data_offset, ring->data_head, 1, stdout);
    return 0;
}
