/* Prints the mean clock of every GT over one second. Put your GPU work in place of the sleep. */
#include <math.h>
#include <pmuscope/gpu.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void print_clocks(const struct pmuscope_gpu_monitor *monitor)
{
    const struct pmuscope_gpu_figure *figure;
    for (size_t index = 0; (figure = pmuscope_gpu_figure_at(monitor, index)); index++)
        if (strcmp(figure->name, "actual_mhz") == 0 && !isnan(figure->value))
            printf("%s %s %.0f MHz\n", figure->device, figure->part, figure->value);
}

int main(void)
{
    struct pmuscope_gpu_monitor *monitor = NULL;
    struct pmuscope_error *error = pmuscope_gpu_open(NULL, &monitor);
    if (!error) {
        sleep(1);
        error = pmuscope_gpu_read(monitor);
    }
    int status = error ? 1 : 0;
    if (error)
        fprintf(stderr, "%s\n", pmuscope_error_message(error));
    else
        print_clocks(monitor);
    pmuscope_error_free(error);
    pmuscope_gpu_close(monitor);
    return status;
}
