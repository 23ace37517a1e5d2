/* GPU readings as lines for people: the monitor's screen, its plain output, and a report's. */
#pragma once

#include "gpu/history.h"

struct gpu_text_layout {
    size_t columns;
    bool live;
    bool with_sources;
    const char *heading_start, *heading_end; /* around each line that is a heading */

    const struct gpu_history *history; /* NULL for no plots */
    size_t plot_rows;
    bool unicode;
};

/* For a stream without curses: as wide as its terminal, if it is one, and with no plots. */
struct gpu_text_layout gpu_plain_layout(FILE *out);

void gpu_write_text(FILE *out, const struct gpu_reading *reading,
                    const struct gpu_text_layout *layout);

enum {
    GPU_FIGURE_TEXT_SIZE = 32
};

/* "1740", "40%", ">=40%", "256M", or "?" if it is unknown. Returns `text`. */
const char *gpu_figure_text(const struct gpu_part *part, enum gpu_metric metric,
                            char text[GPU_FIGURE_TEXT_SIZE]);
