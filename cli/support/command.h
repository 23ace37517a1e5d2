/* What a command is. Each lives in cli/NAME.c and registers itself. */
#pragma once

#include "base/notes.h"
#include "support/options.h"

enum {
    EXIT_USAGE = 2
};

/* The sections of `pmuscope --help`, in order. */
enum command_group {
    COMMANDS_MEASURE,
    COMMANDS_EXPLAIN,
    COMMANDS_CONVERT,
    COMMANDS_MACHINE,
    COMMAND_GROUP_COUNT,
};

enum command_operands {
    OPERANDS_NONE,
    OPERANDS_MIXED,    /* options may follow them */
    OPERANDS_WORKLOAD, /* the first one ends the options */
};

struct invocation {
    char **argv;         /* pmuscope's whole command line */
    char **operands;     /* NULL-terminated */
    struct notes *notes; /* printed to standard error as they come */
    int exit_status;     /* for a command that returns no error, such as its workload's */
};

struct command {
    const char *name;
    enum command_group group;
    const char *summary;
    const char *examples; /* lines, each ending in \n */
    const char *usage;    /* what follows "pmuscope NAME [OPTIONS]"; may be NULL */
    const char *details;  /* printed after the options; may be NULL */
    const struct option_spec *options;
    enum command_operands operands;

    const void *defaults; /* the settings before any option */
    size_t settings_size;
    /* An error from an option or from `check` is wrong usage; one from `run` is a failure. */
    struct pmuscope_error *(*check)(void *settings, const struct invocation *invocation);
    struct pmuscope_error *(*run)(void *settings, struct invocation *invocation);
    void (*free_settings)(void *settings); /* `check` and this may be NULL */
};

#define REGISTER_COMMAND(defined)                      \
    static const struct command *const defined##_entry \
        __attribute__((used, section("commands"))) = &(defined)
