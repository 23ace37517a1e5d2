/* describe-commands MANUAL_FOLDER COMPLETION_FOLDER SCRIPT, run by `meson install`. */
#include "describe_commands.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "support/terminal.h"

/* The linker's bounds of the section that REGISTER_COMMAND fills. */
extern const struct command *const first_command[] __asm__("__start_commands");
extern const struct command *const end_of_commands[] __asm__("__stop_commands");

static struct pmuscope_error *add_options(struct description *description,
                                          const struct option_spec *table)
{
    for (; table->set || table->table; table++) {
        if (table->table)
            TRY(add_options(description, table->table));
        else if (table->help)
            TRY(VECTOR_PUSH(&description->options, table));
    }
    return NULL;
}

static void descriptions_free(struct descriptions *all)
{
    VECTOR_FOR_EACH(description, all)
        VECTOR_FREE(&description->options);
    VECTOR_FREE(all);
}

/* A folder that is not absolute lies below the prefix. */
static struct pmuscope_error *create_file(const char *folder, const char *name, FILE **out)
{
    const char *root = getenv(*folder == '/' ? "DESTDIR" : "MESON_INSTALL_DESTDIR_PREFIX");
    if (!root && *folder != '/')
        root = ".";
    AUTO_FREE char *path = text_format("%s/%s/%s", root ? root : "", folder, name);
    TRY_ALLOC(path);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    *out = fopen(path, "we");
    return *out ? NULL : error_from_errno("cannot write %s", path);
}

static struct pmuscope_error *finish_file(FILE *out)
{
    return fclose(out) == 0 ? NULL : error_from_errno("cannot finish a file");
}

static struct pmuscope_error *describe(const char *manual_folder, const char *completion_folder,
                                       const char *script_path)
{
    CLEANUP(descriptions_free) struct descriptions all = {0};
    FILE *out = NULL;
    for (const struct command *const *at = first_command; at < end_of_commands; at++) {
        TRY(VECTOR_PUSH(&all, (struct description){.command = *at}));
        TRY(add_options(VECTOR_LAST(&all), (*at)->options));
        AUTO_FREE char *name = text_format("pmuscope-%s.1", (*at)->name);
        TRY_ALLOC(name);
        TRY(create_file(manual_folder, name, &out));
        manual_write_command(VECTOR_LAST(&all), out);
        TRY(finish_file(out));
    }
    TRY(create_file(manual_folder, "pmuscope.1", &out));
    manual_write_overview(&all, out);
    TRY(finish_file(out));
    AUTO_FREE char *script = NULL;
    TRY(file_read(AT_FDCWD, script_path, MIB, &script, NULL));
    TRY(create_file(completion_folder, "pmuscope", &out));
    fputs(script, out);
    completion_write(&all, out);
    return finish_file(out);
}

int main(int argc, char **argv)
{
    umask(022);
    struct pmuscope_error *error =
        argc == 4
            ? describe(argv[1], argv[2], argv[3])
            : error_new(EINVAL, "usage: describe-commands MANUAL_FOLDER COMPLETION_FOLDER SCRIPT");
    if (error)
        terminal_print_error(error);
    return succeeded(error) ? EXIT_SUCCESS : EXIT_FAILURE;
}
