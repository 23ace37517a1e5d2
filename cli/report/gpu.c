#include "report/gpu.h"

#include "gpu/formats.h"
#include "gpu/text.h"
#include "support/text_table.h"

enum {
    HEADING_LINES = 2,
    TABLE_FRAME_LINES = 2, /* the titles, and the line before or after */
    FEWEST_ROWS = 2
};

static const struct {
    const char *title;
    enum gpu_metric metric;
} gt_columns[] = {{"Actual", GPU_ACTUAL_MHZ},
                  {"Request", GPU_REQUESTED_MHZ},
                  {"Idle", GPU_IDLE_PERCENT},
                  {"Throttled", GPU_THROTTLED_PERCENT}};

static double seconds_of(const struct gpu_reading *reading)
{
    return (double)reading->length_ns / (double)NS_PER_SECOND;
}

static void add_busiest_engine(struct text_table *table, const struct gpu_device_reading *device)
{
    const struct gpu_part *busiest = NULL;
    double most = 0;
    VECTOR_FOR_EACH(part, &device->parts) {
        struct gpu_figure load = gpu_part_figure(part, GPU_LOAD_PERCENT);
        if (load.known && (!busiest || load.value > most)) {
            busiest = part;
            most = load.value;
        }
    }
    char text[GPU_FIGURE_TEXT_SIZE];
    text_table_cell(table, "%s%s%s",
                    busiest ? gpu_figure_text(busiest, GPU_LOAD_PERCENT, text) : "?",
                    most > 0 ? " " : "", most > 0 ? busiest->name : "");
}

static void add_device_rows(struct text_table *table, const char *name,
                            const struct gpu_reading *reading,
                            const struct gpu_device_reading *device, size_t *rows_left)
{
    bool is_first = true, has_peers = reading->devices.count > 1;
    VECTOR_FOR_EACH(part, &device->parts) {
        if (part->kind != GPU_PART_GT || !*rows_left)
            continue;
        --*rows_left;
        char text[GPU_FIGURE_TEXT_SIZE];
        text_table_cell(table, "%s", name);
        text_table_cell(table, "%.3f", seconds_of(reading));
        text_table_cell(table, "%s%s%s", has_peers ? device->address : "", has_peers ? " " : "",
                        part->name);
        for (size_t index = 0; index < COUNT_OF(gt_columns); index++)
            text_table_cell(table, "%s", gpu_figure_text(part, gt_columns[index].metric, text));
        if (is_first)
            add_busiest_engine(table, device);
        else
            text_table_cell(table, "%s", "");
        is_first = false;
    }
}

static size_t count_gts(const struct gpu_reading *reading)
{
    size_t count = 0;
    VECTOR_FOR_EACH(device, &reading->devices)
        VECTOR_FOR_EACH(part, &device->parts)
            count += part->kind == GPU_PART_GT;
    return count;
}

static struct pmuscope_error *print_table(const struct gpu_report *report,
                                          const struct gpu_plan *plan)
{
    CLEANUP(text_table_free) struct text_table table = {0};
    text_table_column(&table, "Region", COLUMN_TEXT);
    text_table_column(&table, "Seconds", COLUMN_NUMBER);
    text_table_column(&table, "GT", COLUMN_TEXT);
    for (size_t index = 0; index < COUNT_OF(gt_columns); index++)
        text_table_column(&table, gt_columns[index].title, COLUMN_NUMBER);
    text_table_column(&table, "Busiest engine", COLUMN_TEXT);
    size_t rows_left = plan->rows;
    if (plan->is_brief)
        VECTOR_FOR_EACH(device, &report->chosen.devices)
            add_device_rows(&table, "[all]", &report->chosen, device, &rows_left);
    VECTOR_FOR_EACH(region, &report->regions)
        VECTOR_FOR_EACH(device, &region->reading.devices)
            add_device_rows(&table, region->name, &region->reading, device, &rows_left);
    return text_table_print(&table, stdout);
}

static struct pmuscope_error *count_summary_lines(const struct gpu_report *report, size_t *lines)
{
    struct gpu_text_layout layout = gpu_plain_layout(stdout);
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    TRY_ALLOC(out);
    gpu_write_text(out, &report->chosen, &layout);
    TRY_ALLOC(fclose(out) == 0);
    *lines = 0;
    for (size_t at = 0; at < size; at++)
        *lines += text[at] == '\n';
    return NULL;
}

struct pmuscope_error *report_plan_gpu(const struct gpu_report *report, size_t most_lines,
                                       struct gpu_plan *plan)
{
    *plan = (struct gpu_plan){.lines = report->chosen.devices.count ? HEADING_LINES : 0};
    if (!report->chosen.devices.count || !report->chosen.length_ns)
        return NULL;
    size_t summary_lines;
    TRY(count_summary_lines(report, &summary_lines));
    VECTOR_FOR_EACH(region, &report->regions)
        plan->rows += count_gts(&region->reading);
    plan->lines += summary_lines + (plan->rows ? TABLE_FRAME_LINES + plan->rows : 0);
    size_t gts = count_gts(&report->chosen);
    if (plan->lines <= most_lines || !gts)
        return NULL;
    size_t frame = HEADING_LINES + TABLE_FRAME_LINES;
    size_t room = MAX(most_lines, frame + FEWEST_ROWS) - frame;
    plan->is_brief = true;
    plan->rows = MIN(gts + plan->rows, room < gts ? room : room - room % gts);
    plan->lines = frame + plan->rows;
    return NULL;
}

struct pmuscope_error *report_print_gpu(const struct gpu_report *report,
                                        const struct gpu_plan *plan)
{
    if (!report->chosen.devices.count)
        return NULL;
    if (!report->chosen.length_ns) {
        puts("\nThe GPU has no readings in the chosen time.");
        return NULL;
    }
    printf("\nGPU over %.3f s, for all its clients\n", seconds_of(&report->chosen));
    if (plan->is_brief) {
        TRY(print_table(report, plan));
        puts("In MHz; only Actual includes idle time. --limit 0 shows all figures and regions.");
        return NULL;
    }
    struct gpu_text_layout layout = gpu_plain_layout(stdout);
    gpu_write_text(stdout, &report->chosen, &layout);
    if (!plan->rows)
        return NULL;
    putchar('\n');
    return print_table(report, plan);
}

struct pmuscope_error *report_add_gpu_json(const struct gpu_report *report, json_t *result)
{
    if (!report->chosen.devices.count)
        return NULL;
    AUTO_JSON json_t *gpu = json_object();
    AUTO_JSON json_t *regions = json_array();
    TRY(gpu_add_json(gpu, &report->chosen, false));
    VECTOR_FOR_EACH(region, &report->regions) {
        AUTO_JSON json_t *object = json_object();
        TRY(json_put(object, "name", json_text(region->name)));
        TRY(gpu_add_json(object, &region->reading, false));
        TRY(json_push(regions, TAKE(object)));
    }
    TRY(json_put(gpu, "regions", TAKE(regions)));
    return json_put(result, "gpu", TAKE(gpu));
}
