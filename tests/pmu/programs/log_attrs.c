/* Preloaded, prints the attr of each counter that a program asks for. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>

long syscall(long number, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    const struct perf_event_attr *attr = (const void *)words[0];
    if (number == SYS_perf_event_open && attr && attr->read_format)
        dprintf(1,
                "type=%u config=%llx,%llx,%llx access=%u without=%d%d%d%d%d precise=%d pinned=%d "
                "exclusive=%d member=%d\n",
                attr->type, attr->config, attr->config1, attr->config2, attr->bp_type,
                attr->exclude_user, attr->exclude_kernel, attr->exclude_hv, attr->exclude_idle,
                attr->exclude_host, attr->precise_ip, attr->pinned, attr->exclusive,
                (int)words[3] >= 0);
    long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
