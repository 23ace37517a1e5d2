#include "describe_commands.h"

static void write_options(const struct description *description, bool only_with_value, FILE *out)
{
    VECTOR_FOR_EACH(at, &description->options) {
        const struct option_spec *option = *at;
        if (only_with_value && (!option->value || option->value[0] == '['))
            continue;
        if (option->letter)
            fprintf(out, " -%c", option->letter);
        if (option->name)
            fprintf(out, " --%s", option->name);
    }
}

void completion_write(const struct descriptions *all, FILE *out)
{
    fputs("\n_pmuscope_commands() {\n    echo help", out);
    VECTOR_FOR_EACH(description, all)
        fprintf(out, " %s", description->command->name);
    fputs("\n}\n\n_pmuscope_describe() {\n    case $1 in\n", out);
    VECTOR_FOR_EACH(description, all) {
        fprintf(out, "    %s)\n        options='", description->command->name);
        write_options(description, false, out);
        fputs("'\n        with_value='", out);
        write_options(description, true, out);
        fprintf(out, "'\n        runs_program=%s\n        ;;\n",
                description->command->operands == OPERANDS_WORKLOAD ? "yes" : "");
    }
    fputs("    esac\n}\n", out);
}
