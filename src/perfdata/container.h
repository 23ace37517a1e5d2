/* The forms that a recording comes in: a file, a pipe, or a directory with a file for each thread.
 */
#pragma once

#include "perfdata/recording.h"
#include "perfdata/window.h"

struct mapped_file {
    void *start;
    size_t size;
};

struct container {
    int fd;
    VECTOR(struct mapped_file) mappings;
    VECTOR(struct window) windows; /* over each run of records */
    uint64_t size;                 /* of them all; 0 if not known */

    bool unfinished, truncated, lacks_parts;
    bool has_parts; /* it is the archive of a directory */
    unsigned damaged_sections;
};

/* "-" is standard input. Fills in as much of the recording as stands outside the records. */
MUST_CHECK struct pmuscope_error *container_open(struct container *container, const char *path,
                                                 struct blocks *blocks,
                                                 struct recording *recording);
void container_free(struct container *container);
