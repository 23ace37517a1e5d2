/* Whole files, and the one-value files of /proc and /sys. */
#pragma once

#include <fcntl.h>

#include "base/error.h"

/*
 * Opens a regular file for reading. Anything else is refused unopened, so a path that comes from
 * a recording cannot block on a FIFO or wake a device. `directory` may be AT_FDCWD.
 */
MUST_CHECK struct pmuscope_error *file_open_regular(int directory, const char *path, int *fd);

/* A regular file's bytes and a NUL, for the caller to free. `size` may be NULL. EFBIG past `limit`.
 */
MUST_CHECK struct pmuscope_error *file_read(int directory, const char *path, size_t limit,
                                            char **bytes, size_t *size);

/* The start of a short file, without its trailing white space. On failure errno says why. */
bool file_read_value(int directory, const char *path, char *text, size_t capacity);
bool file_read_number(int directory, const char *path, int64_t *number);

/* Continues after short writes and signals. `name` is for the error. */
MUST_CHECK struct pmuscope_error *file_write_all(int fd, const void *bytes, size_t size,
                                                 const char *name);
