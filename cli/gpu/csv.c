#include <math.h>

#include "base/text.h"
#include "gpu/figures.h"
#include "gpu/formats.h"

enum csv_column {
    CSV_TIME,
    CSV_DEVICE,
    CSV_SCOPE,
    CSV_PART,
    CSV_PID,
    CSV_FIGURE,
    CSV_VALUE,
    CSV_UNIT,
    CSV_SOURCE,
    CSV_REMARK,
    CSV_COLUMN_COUNT,
};

/* A process chooses its own name, which must not end the field or start a formula. */
static void write_field(FILE *out, const char *text, const char *separator)
{
    bool is_formula = *text && strchr("=+-@", *text);
    bool quoted = is_formula || strstr(text, separator) || strchr(text, '"');
    fprintf(out, "%s%s", quoted ? "\"" : "", is_formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quoted ? "\"" : "", out);
}

static void write_row(FILE *out, const char *const fields[CSV_COLUMN_COUNT], const char *separator)
{
    for (size_t column = 0; column < CSV_COLUMN_COUNT; column++) {
        write_field(out, fields[column] ?: "", separator);
        fputs(column + 1 < CSV_COLUMN_COUNT ? separator : "\n", out);
    }
}

void gpu_write_csv_heading(FILE *out, const char *separator)
{
    static const char *const names[CSV_COLUMN_COUNT] = {
        "time", "device", "scope", "part", "pid", "figure", "value", "unit", "source", "remark"};
    write_row(out, names, separator);
}

static struct pmuscope_error *
write_figure(FILE *out, const char *time, const struct listed_figure *listed, const char *separator)
{
    const struct pmuscope_gpu_figure *figure = &listed->figure;
    const char *unit = gpu_metrics[listed->metric].unit;
    AUTO_FREE char *part = text_printable(figure->part);
    TRY_ALLOC(part);
    char pid[16] = "", value[48] = "";
    if (figure->pid)
        snprintf(pid, sizeof(pid), "%d", figure->pid);
    if (!isnan(figure->value))
        snprintf(value, sizeof(value), "%.*f", text_equal(unit, "B") ? 0 : 2, figure->value);
    const char *remark = figure->at_least ? "at least" : figure->detail;
    const char *const fields[] = {
        time,         figure->device, figure->scope, part,           pid,
        figure->name, value,          unit,          figure->source, *value ? remark : "unknown"};
    write_row(out, fields, separator);
    return NULL;
}

struct pmuscope_error *gpu_write_csv(FILE *out, const struct gpu_reading *reading,
                                     const char *separator)
{
    char time[32];
    snprintf(time, sizeof(time), "%.3f", (double)reading->elapsed_ns / (double)NS_PER_SECOND);
    VECTOR_FOR_EACH(device, &reading->devices) {
        const char *const state[CSV_COLUMN_COUNT] = {[CSV_TIME] = time,
                                                     [CSV_DEVICE] = device->address,
                                                     [CSV_SCOPE] = gpu_kind_names[GPU_PART_DEVICE],
                                                     [CSV_FIGURE] = "state",
                                                     [CSV_VALUE] = gpu_state_names[device->state]};
        write_row(out, state, separator);
        AUTO_FREE struct figure_list figures = {0};
        TRY(gpu_list_figures(device, &figures));
        VECTOR_FOR_EACH(listed, &figures)
            TRY(write_figure(out, time, listed, separator));
    }
    return NULL;
}
