#include "count/reading.h"

enum {
    MAX_ATTEMPTS = 1000
};

struct pmuscope_error *group_read(int leader_fd, size_t count, struct group_values *values)
{
    size_t size = group_values_size(count);
    ssize_t got;
    /* ECHILD lasts while an exiting child's copy of the group is being taken apart. */
    for (int attempt = 1; (got = read(leader_fd, values, size)) < 0; attempt++) {
        if ((errno != ECHILD && errno != EINTR) || attempt == MAX_ATTEMPTS)
            return error_from_errno("cannot read the counters");
        usleep(100);
    }
    if ((size_t)got != size)
        values->count = 0;
    return NULL;
}
