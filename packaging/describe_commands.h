/* The manual pages and the bash completion, made from the commands' own tables. */
#pragma once

#include "base/vector.h"
#include "support/command.h"

struct description {
    const struct command *command;
    VECTOR(const struct option_spec *) options; /* those that --help shows */
};

struct descriptions {
    struct description *items;
    size_t count;
    size_t capacity;
};

void manual_write_overview(const struct descriptions *all, FILE *out);
void manual_write_command(const struct description *description, FILE *out);
void completion_write(const struct descriptions *all, FILE *out);
