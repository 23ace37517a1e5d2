/* Preloaded, makes a recorder that does not know of deferred call chains ask for them. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

#define DEFER_CALLCHAIN (1ULL << 38)
#define DEFER_OUTPUT (1ULL << 39)

long syscall(long number, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    struct perf_event_attr *attr = (void *)words[0];
    if (number == SYS_perf_event_open && attr && (attr->sample_type & PERF_SAMPLE_CALLCHAIN)) {
        __u64 *flags =
            (void *)((char *)attr + __builtin_offsetof(struct perf_event_attr, read_format) +
                     sizeof(attr->read_format));
        *flags |= DEFER_CALLCHAIN | DEFER_OUTPUT;
    }
    long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
