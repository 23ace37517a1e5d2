#include "base/text.h"
#include "export/folded.h"
#include "support/reading.h"
#include "support/result_file.h"

enum export_format {
    FORMAT_FOLDED
};

static const char *const format_names[] = {[FORMAT_FOLDED] = "folded", NULL};

struct export_settings {
    struct analysis_options analysis;
    size_t format;
    const char *output;
    enum choice inlines;
};

static struct pmuscope_error *set_format(void *field, const char *text)
{
    return option_choose("format", format_names, text, field);
}

#define EXPORT_OPTION(letter, name, value, set, field, help) \
    OPTION(letter, name, value, set, struct export_settings, field, help)

static const struct option_spec options[] = {
    EXPORT_OPTION(0, "format", "FORMAT", set_format, format, "folded (the default)"),
    EXPORT_OPTION('o', "output", "FILE", set_text, output, "write here, not to standard output"),
    EXPORT_OPTION(0, "inline", NULL, set_yes, inlines, NULL),
    EXPORT_OPTION(0, "no-inline", NULL, set_no, inlines, "leave inlined functions out"),
    OPTION_TABLE(analysis_options, struct export_settings, analysis),
    {0},
};

static struct pmuscope_error *write_format(const struct export_settings *settings,
                                           struct analysis *analysis, FILE *out)
{
    return export_folded(analysis, chosen(settings->inlines, true), out);
}

static struct pmuscope_error *run_export(void *given, struct invocation *invocation)
{
    struct export_settings *settings = given;
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    CLEANUP(result_file_abandon) struct result_file output = {0};
    TRY(open_analysis(&settings->analysis, invocation, &analysis));
    TRY(result_file_open(&output, settings->output, settings->analysis.input));
    TRY(write_format(settings, analysis, output.stream));
    return result_file_finish(&output);
}

static const struct export_settings defaults = {.analysis = ANALYSIS_DEFAULTS};

static const struct command command = {
    .name = "export",
    .group = COMMANDS_CONVERT,
    .summary = "write a recording in another tool's format",
    .examples = "pmuscope export --format folded | flamegraph.pl > flame.svg\n",
    .options = options,
    .defaults = &defaults,
    .settings_size = sizeof(defaults),
    .run = run_export,
    .free_settings = free_analysis_settings,
};
REGISTER_COMMAND(command);
