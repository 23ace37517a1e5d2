#include "gpu/history.h"

#include <math.h>

#include "base/text.h"

enum {
    LABEL_WIDTH = 11,
    STEPS_PER_ROW = 8,
};

static float mhz_of(const struct gpu_part *part, enum gpu_metric metric)
{
    struct gpu_figure figure = gpu_part_figure(part, metric);
    return figure.known ? (float)figure.value : NAN;
}

static struct pmuscope_error *add_point(struct gpu_history *history, const char *address,
                                        const struct gpu_part *part)
{
    size_t at = 0;
    while (at < history->count && !(text_equal(history->items[at].address, address) &&
                                    text_equal(history->items[at].name, part->name)))
        at++;
    TRY(VECTOR_RESIZE(history, MAX(at + 1, history->count)));
    struct gt_history *gt = &history->items[at];
    memcpy(gt->address, address, GPU_NAME_SIZE);
    memcpy(gt->name, part->name, GPU_NAME_SIZE);
    struct history_point point = {mhz_of(part, GPU_ACTUAL_MHZ), mhz_of(part, GPU_REQUESTED_MHZ)};
    gt->points[gt->count++ % HISTORY_LENGTH] = point;
    gt->top_mhz = fmax(fmax(gt->top_mhz, mhz_of(part, GPU_LIMIT_MHZ)),
                       fmaxf(point.actual_mhz, point.requested_mhz));
    return NULL;
}

struct pmuscope_error *gpu_history_add(struct gpu_history *history,
                                       const struct gpu_reading *reading)
{
    VECTOR_FOR_EACH(device, &reading->devices)
        VECTOR_FOR_EACH(part, &device->parts)
            if (part->kind == GPU_PART_GT)
                TRY(add_point(history, device->address, part));
    return NULL;
}

/* How many eighths of a row the value reaches above the row's floor. */
static long steps_in_row(double mhz, const struct gt_history *gt, size_t row, size_t rows)
{
    double steps = mhz / fmax(gt->top_mhz, 1) * (double)(rows * STEPS_PER_ROW);
    return (mhz > 0 ? MAX(lround(steps), 1) : 0) - (long)(row * STEPS_PER_ROW);
}

static const char *cell(const struct gt_history *gt, struct history_point point, size_t row,
                        struct plot_shape shape)
{
    static const char *const bars[2][STEPS_PER_ROW] = {{"_", "_", "_", "=", "=", "=", "#", "#"},
                                                       {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    if (isnan(point.actual_mhz))
        return row ? " " : "?";
    long actual = steps_in_row(point.actual_mhz, gt, row, shape.rows);
    if (actual > 0)
        return bars[shape.unicode][MIN(actual, STEPS_PER_ROW) - 1];
    long requested = steps_in_row(point.requested_mhz, gt, row, shape.rows);
    if (requested > 0 && requested <= STEPS_PER_ROW)
        return shape.unicode ? "·" : ".";
    return " ";
}

void gpu_history_plot(FILE *out, const struct gt_history *gt, struct plot_shape shape)
{
    if (shape.columns <= LABEL_WIDTH)
        return;
    size_t width = MIN(shape.columns - LABEL_WIDTH, HISTORY_LENGTH), shown = MIN(gt->count, width);
    for (size_t row = shape.rows; row-- > 0;) {
        if (row + 1 == shape.rows)
            fprintf(out, "%-4.4s %4.0f ", gt->name, MIN(gt->top_mhz, 9999));
        else
            fprintf(out, "%9s ", row ? "" : "0");
        fprintf(out, "%s%*s", shape.unicode ? "│" : "|", (int)(width - shown), "");
        for (size_t at = gt->count - shown; at < gt->count; at++)
            fputs(cell(gt, gt->points[at % HISTORY_LENGTH], row, shape), out);
        fputc('\n', out);
    }
}
