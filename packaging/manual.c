#include <ctype.h>
#include <string.h>

#include "describe_commands.h"

/* Writes text so that roff neither obeys it nor turns its quotes and dashes into typography. */
static void write_text(const char *text, FILE *out)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
        ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
    };
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", out);
        if (isascii(*at) && escapes[(int)*at])
            fputs(escapes[(int)*at], out);
        else
            fputc(*at, out);
    }
}

static void write_head(const char *command, const char *summary, FILE *out)
{
    fputs(*command ? ".TH PMUSCOPE\\-" : ".TH PMUSCOPE", out);
    for (const char *at = command; *at; at++)
        fputc(toupper((unsigned char)*at), out);
    fprintf(out, " 1 \"\" \"pmuscope %s\" \"pmuscope manual\"\n.SH NAME\npmuscope%s%s \\- ",
            pmuscope_version(), *command ? "\\-" : "", command);
    write_text(summary, out);
    fputs("\n.SH SYNOPSIS\n", out);
}

/* `lines` ends in a newline. */
static void write_verbatim(const char *section, const char *lines, FILE *out)
{
    fprintf(out, ".SH %s\n.EX\n", section);
    write_text(lines, out);
    fputs(".EE\n", out);
}

static void write_option(const struct option_spec *option, FILE *out)
{
    fputs(".TP\n", out);
    if (option->letter)
        fprintf(out, "\\fB\\-%c\\fR%s", option->letter, option->name ? ", " : "");
    if (option->name) {
        fputs("\\fB\\-\\-", out);
        write_text(option->name, out);
    }
    if (option->value) {
        bool is_optional = option->value[0] == '[';
        fputs(!is_optional ? " \\fI" : option->name ? "\\fR[=\\fI" : "\\fR[\\fI", out);
        write_text(option->value + is_optional, out);
    }
    fputs("\\fR\n", out);
    write_text(option->help, out);
    fputc('\n', out);
}

void manual_write_command(const struct description *description, FILE *out)
{
    const struct command *command = description->command;
    write_head(command->name, command->summary, out);
    fprintf(out, ".B pmuscope %s\n[\\fIOPTIONS\\fR] ", command->name);
    write_text(command->usage ? command->usage : "", out);
    fputc('\n', out);
    write_verbatim("EXAMPLES", command->examples, out);
    fputs(".SH OPTIONS\n", out);
    VECTOR_FOR_EACH(option, &description->options)
        write_option(*option, out);
    if (command->details)
        write_verbatim("NOTES", command->details, out);
    fputs(".SH SEE ALSO\n.BR pmuscope (1)\n", out);
}

void manual_write_overview(const struct descriptions *all, FILE *out)
{
    write_head("", "count, sample and explain what CPU and GPU did", out);
    fputs(".B pmuscope\n.I COMMAND\n[\\fIOPTIONS\\fR]\n", out);
    write_verbatim("EXAMPLES",
                   "pmuscope record ./program    # sample it, with complete call stacks\n"
                   "pmuscope report              # see where the time went\n",
                   out);
    fputs(".SH COMMANDS\n", out);
    for (enum command_group group = 0; group < COMMAND_GROUP_COUNT; group++) {
        VECTOR_FOR_EACH(description, all) {
            if (description->command->group != group)
                continue;
            fprintf(out, ".TP\n.BR pmuscope\\-%s (1)\n", description->command->name);
            write_text(description->command->summary, out);
            fputc('\n', out);
        }
    }
    fputs(".SH EXIT STATUS\n"
          "A command that runs a program returns that program's status.\n"
          "Otherwise 0 means done, even if with a warning, 1 failed, and 2 wrong usage.\n"
          ".SH SEE ALSO\n"
          "The guides and examples in\n.I share/doc/pmuscope\nbelow the installation's prefix.\n",
          out);
}
