/* A result file. What had its name is replaced only when the new content is whole. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct result_file {
    FILE *stream;
    char *path, *temporary_path;
};

/* NULL and "-" mean standard output. It refuses to overwrite `input`, which may be NULL. */
MUST_CHECK struct pmuscope_error *result_file_open(struct result_file *output, const char *path,
                                                   const char *input);
MUST_CHECK struct pmuscope_error *result_file_finish(struct result_file *output);

/* Frees it, and removes what an unfinished one wrote. */
void result_file_abandon(struct result_file *output);
