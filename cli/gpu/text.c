#include "gpu/text.h"

#include <math.h>
#include <wchar.h>

#include "base/text.h"
#include "support/terminal.h"

enum {
    PLAIN_COLUMNS = 80,
    GT_NAME_WIDTH = 4,
    PID_WIDTH = 7,
    COMMAND_WIDTH = 15,
    NARROW_COMMAND_WIDTH = 9,
    NARROW_COLUMNS = 44,
    ENGINE_NAME_WIDTH = 13,
    ENGINE_FIGURE_WIDTH = 6,
    ENGINE_CELL_WIDTH = 38,
};

/* A table ends in {0}. */
struct column {
    const char *title;
    enum gpu_metric metric;
    int width;
    size_t needs_columns; /* a narrower terminal leaves it out */
};

static const struct column gt_columns[] = {
    {"ACTUAL", GPU_ACTUAL_MHZ, 7, 0},
    {"MIN", GPU_ACTUAL_MIN_MHZ, 6, 72},
    {"MAX", GPU_ACTUAL_MAX_MHZ, 6, 72},
    {"AWAKE", GPU_AWAKE_MHZ, 7, 60},
    {"REQUEST", GPU_REQUESTED_MHZ, 8, 19},
    {"IDLE", GPU_IDLE_PERCENT, 6, 25},
    {"THROTTLED", GPU_THROTTLED_PERCENT, 10, 35},
    {0},
};

static const struct column process_columns[] = {
    {"LOAD", GPU_LOAD_PERCENT, 6, 0},
    {"RENDER", GPU_CLASS_PERCENT, 7, 72},
    {"COPY", GPU_CLASS_PERCENT + 1, 6, 72},
    {"VIDEO", GPU_CLASS_PERCENT + 2, 6, 72},
    {"ENHANCE", GPU_CLASS_PERCENT + 3, 8, 72},
    {"COMPUTE", GPU_CLASS_PERCENT + 4, 8, 72},
    {"MEMORY", GPU_MEMORY_BYTES, 8, 31},
    {"VRAM", GPU_VRAM_BYTES, 7, 79},
    {0},
};

const char *gpu_figure_text(const struct gpu_part *part, enum gpu_metric metric,
                            char text[GPU_FIGURE_TEXT_SIZE])
{
    struct gpu_figure figure = gpu_part_figure(part, metric);
    const char *unit = gpu_metrics[metric].unit;
    double value = figure.value;
    int decimals = text_equal(unit, "W");
    if (text_equal(unit, "B")) {
        bool large = value >= (double)(10 * KIB * MIB);
        value /= (double)(large ? KIB * MIB : MIB);
        decimals = large || (value > 0 && value < 10);
        unit = large ? "G" : "M";
    } else if (!text_equal(unit, "%")) {
        unit = "";
    }
    if (figure.known)
        snprintf(text, GPU_FIGURE_TEXT_SIZE, "%s%.*f%s", figure.at_least ? ">=" : "", decimals,
                 value, unit);
    else
        snprintf(text, GPU_FIGURE_TEXT_SIZE, "?");
    return text;
}

/* Pads or cuts untrusted text to a width on the screen. */
static void write_name(FILE *out, const char *name, int width)
{
    AUTO_FREE char *printable = text_printable(name);
    mbstate_t state = {0};
    for (const char *at = printable ?: ""; *at;) {
        wchar_t character;
        size_t size = mbrtowc(&character, at, strlen(at), &state);
        int cells = size <= MB_LEN_MAX ? wcwidth(character) : -1;
        if (MAX(cells, 1) > width)
            break;
        if (cells < 0) {
            fputc('?', out);
            state = (mbstate_t){0};
        } else {
            fwrite(at, 1, size, out);
        }
        at += size <= MB_LEN_MAX ? size : 1;
        width -= abs(cells);
    }
    fprintf(out, "%*s", width, "");
}

static void write_titles(FILE *out, const struct column *columns,
                         const struct gpu_text_layout *layout)
{
    for (const struct column *column = columns; column->title; column++)
        if (layout->columns >= column->needs_columns)
            fprintf(out, "%*s", column->width, column->title);
    fprintf(out, "%s\n", layout->heading_end);
}

static void write_cells(FILE *out, const struct column *columns, const struct gpu_part *part,
                        const struct gpu_text_layout *layout)
{
    char text[GPU_FIGURE_TEXT_SIZE];
    for (const struct column *column = columns; column->title; column++)
        if (layout->columns >= column->needs_columns)
            fprintf(out, " %*s", column->width - 1, gpu_figure_text(part, column->metric, text));
}

static size_t count_parts(const struct gpu_device_reading *device, enum gpu_part_kind kind)
{
    size_t count = 0;
    VECTOR_FOR_EACH(part, &device->parts)
        count += part->kind == kind;
    return count;
}

static void write_device_line(FILE *out, const struct gpu_device_reading *device,
                              const struct gpu_text_layout *layout)
{
    char text[GPU_FIGURE_TEXT_SIZE];
    fputs(layout->heading_start, out);
    text_write_printable(out, device->address);
    fputs("  ", out);
    text_write_printable(out, device->driver);
    if (layout->live && layout->columns >= NARROW_COLUMNS + 6)
        fprintf(out, "  %s", device->card);
    if (layout->live)
        fprintf(out, "  %s", gpu_state_names[device->state]);
    fprintf(out, "  %s W", gpu_figure_text(device->parts.items, GPU_POWER_WATTS, text));
    fprintf(out, "  %s C%s\n", gpu_figure_text(device->parts.items, GPU_TEMPERATURE_CELSIUS, text),
            layout->heading_end);
    if (device->state == GPU_RESTING)
        fputs("Idle, and left unread so that it can suspend.\n", out);
}

static void write_gts(FILE *out, const struct gpu_device_reading *device,
                      const struct gpu_text_layout *layout)
{
    if (!count_parts(device, GPU_PART_GT))
        return;
    fprintf(out, "%s%-*s", layout->heading_start, GT_NAME_WIDTH, "MHz");
    write_titles(out, gt_columns, layout);
    VECTOR_FOR_EACH(part, &device->parts) {
        if (part->kind != GPU_PART_GT)
            continue;
        write_name(out, part->name, GT_NAME_WIDTH);
        write_cells(out, gt_columns, part, layout);
        fputs(*part->throttle_reasons ? " " : "", out);
        text_write_printable(out, part->throttle_reasons);
        struct gpu_figure covered = gpu_part_figure(part, GPU_COVERED_PERCENT);
        if (covered.known && covered.value < 90)
            fprintf(out, " (saw %.0f%% of the time)", covered.value);
        fputc('\n', out);
    }
    fputs(layout->columns >= 60 ? "ACTUAL includes idle time; AWAKE and REQUEST leave it out.\n"
                                : "Only ACTUAL includes idle time.\n",
          out);
}

static void write_plots(FILE *out, const struct gpu_device_reading *device,
                        const struct gpu_text_layout *layout)
{
    struct plot_shape shape = {layout->plot_rows, layout->columns, layout->unicode};
    VECTOR_FOR_EACH(gt, layout->history)
        if (text_equal(gt->address, device->address))
            gpu_history_plot(out, gt, shape);
}

static void write_engine(FILE *out, const struct gpu_part *engine, int width)
{
    char text[GPU_FIGURE_TEXT_SIZE];
    struct gpu_figure load = gpu_part_figure(engine, GPU_LOAD_PERCENT);
    write_name(out, engine->name, ENGINE_NAME_WIDTH);
    fprintf(out, "%*s", ENGINE_FIGURE_WIDTH, gpu_figure_text(engine, GPU_LOAD_PERCENT, text));
    int bar = width - ENGINE_NAME_WIDTH - ENGINE_FIGURE_WIDTH - (int)strlen(" []");
    if (bar <= 0)
        return;
    fputs(" [", out);
    for (int cell = 0; cell < bar; cell++)
        fputc(cell < lround(load.value * bar / 100) ? '#' : ' ', out);
    fputc(']', out);
}

static void write_engines(FILE *out, const struct gpu_device_reading *device,
                          const struct gpu_text_layout *layout)
{
    size_t per_line = MAX(layout->columns / (ENGINE_CELL_WIDTH + 2), 1);
    size_t count = count_parts(device, GPU_PART_ENGINE), written = 0;
    if (count)
        fprintf(out, "%sENGINE LOAD%s\n", layout->heading_start, layout->heading_end);
    VECTOR_FOR_EACH(part, &device->parts) {
        if (part->kind != GPU_PART_ENGINE)
            continue;
        write_engine(out, part, (int)MIN(layout->columns, ENGINE_CELL_WIDTH));
        written++;
        fputs(written % per_line && written < count ? "  " : "\n", out);
    }
}

static void write_processes(FILE *out, const struct gpu_device_reading *device,
                            const struct gpu_text_layout *layout)
{
    int name_width = layout->columns < NARROW_COLUMNS ? NARROW_COMMAND_WIDTH : COMMAND_WIDTH;
    fprintf(out, "%s%*s %-*s", layout->heading_start, PID_WIDTH, "PID", name_width, "COMMAND");
    write_titles(out, process_columns, layout);
    VECTOR_FOR_EACH(part, &device->parts) {
        if (part->kind != GPU_PART_PROCESS)
            continue;
        fprintf(out, "%*d ", PID_WIDTH, part->number);
        write_name(out, part->name, name_width);
        write_cells(out, process_columns, part, layout);
        fputc('\n', out);
    }
    if (device->some_processes_hidden)
        fputs("Some processes are hidden: other users', or those outside this container.\n", out);
}

static enum gpu_source best_source(const struct gpu_device_reading *device, enum gpu_part_kind kind,
                                   enum gpu_metric metric)
{
    enum gpu_source best = GPU_SOURCE_NONE;
    VECTOR_FOR_EACH(part, &device->parts) {
        enum gpu_source source = gpu_part_figure(part, metric).source;
        if (part->kind == kind)
            best = MAX(best, source);
    }
    return best;
}

static void write_sources(FILE *out, const struct gpu_device_reading *device,
                          const struct gpu_text_layout *layout)
{
    static const struct {
        const char *what;
        enum gpu_part_kind kind;
        enum gpu_metric metric;
    } figures[] = {
        {"actual", GPU_PART_GT, GPU_ACTUAL_MHZ},
        {"request", GPU_PART_GT, GPU_REQUESTED_MHZ},
        {"idle", GPU_PART_GT, GPU_IDLE_PERCENT},
        {"throttled", GPU_PART_GT, GPU_THROTTLED_PERCENT},
        {"engines", GPU_PART_ENGINE, GPU_LOAD_PERCENT},
        {"processes", GPU_PART_PROCESS, GPU_LOAD_PERCENT},
        {"power", GPU_PART_DEVICE, GPU_POWER_WATTS},
        {"temperature", GPU_PART_DEVICE, GPU_TEMPERATURE_CELSIUS},
    };
    fprintf(out, "%sSOURCES%s\n", layout->heading_start, layout->heading_end);
    for (enum gpu_source source = GPU_SOURCE_NONE; source < GPU_SOURCE_COUNT; source++) {
        size_t listed = 0;
        for (size_t index = 0; index < COUNT_OF(figures); index++) {
            if (best_source(device, figures[index].kind, figures[index].metric) != source)
                continue;
            if (!listed++)
                fprintf(out, "%s:", source ? gpu_source_names[source] : "none");
            fprintf(out, " %s", figures[index].what);
        }
        fputs(listed ? "\n" : "", out);
    }
}

struct gpu_text_layout gpu_plain_layout(FILE *out)
{
    const struct palette *palette = terminal_palette(out);
    struct terminal_size size;
    return (struct gpu_text_layout){.columns =
                                        terminal_size(out, &size) ? size.columns : PLAIN_COLUMNS,
                                    .heading_start = palette->bold,
                                    .heading_end = palette->reset};
}

void gpu_write_text(FILE *out, const struct gpu_reading *reading,
                    const struct gpu_text_layout *layout)
{
    VECTOR_FOR_EACH(device, &reading->devices) {
        if (device != reading->devices.items)
            fputc('\n', out);
        write_device_line(out, device, layout);
        write_gts(out, device, layout);
        if (layout->history)
            write_plots(out, device, layout);
        write_engines(out, device, layout);
        if (layout->with_sources)
            write_sources(out, device, layout);
        if (layout->live)
            write_processes(out, device, layout);
    }
}
