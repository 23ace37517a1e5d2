#include "report/gpu.h"

#include "gpu/formats.h"
#include "gpu/text.h"
#include "support/text_table.h"

enum {
    REGIONS_SHOWN = 8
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

static void add_device_rows(struct text_table *table, const struct gpu_region *region,
                            const struct gpu_device_reading *device)
{
    bool is_first = true, has_peers = region->reading.devices.count > 1;
    VECTOR_FOR_EACH(part, &device->parts) {
        if (part->kind != GPU_PART_GT)
            continue;
        char text[GPU_FIGURE_TEXT_SIZE];
        text_table_cell(table, "%s", region->name);
        text_table_cell(table, "%.3f", seconds_of(&region->reading));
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

static struct pmuscope_error *print_regions(const struct gpu_report *report)
{
    CLEANUP(text_table_free) struct text_table table = {0};
    text_table_column(&table, "Region", COLUMN_TEXT);
    text_table_column(&table, "Seconds", COLUMN_NUMBER);
    text_table_column(&table, "GT", COLUMN_TEXT);
    for (size_t index = 0; index < COUNT_OF(gt_columns); index++)
        text_table_column(&table, gt_columns[index].title, COLUMN_NUMBER);
    text_table_column(&table, "Busiest engine", COLUMN_TEXT);
    size_t shown = MIN(report->regions.count, REGIONS_SHOWN);
    for (const struct gpu_region *region = report->regions.items;
         region < report->regions.items + shown; region++)
        VECTOR_FOR_EACH(device, &region->reading.devices)
            add_device_rows(&table, region, device);
    putchar('\n');
    TRY(text_table_print(&table, stdout));
    if (shown < report->regions.count)
        printf("and %zu shorter regions: see --region or --json\n", report->regions.count - shown);
    return NULL;
}

struct pmuscope_error *report_print_gpu(const struct gpu_report *report)
{
    if (!report->chosen.devices.count)
        return NULL;
    if (!report->chosen.length_ns) {
        puts("\nThe GPU has no readings in the chosen time.");
        return NULL;
    }
    struct gpu_text_layout layout = gpu_plain_layout(stdout);
    printf("\nGPU over %.3f s, for all its clients\n", seconds_of(&report->chosen));
    gpu_write_text(stdout, &report->chosen, &layout);
    return report->regions.count ? print_regions(report) : NULL;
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
