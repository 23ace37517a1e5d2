#include "clock/calibration.h"

#include <math.h>

#include "base/now.h"

/* Beyond the last pair, the rate is that of at least this long a stretch, where there is one. */
#define RATE_BASELINE_NS NS_PER_SECOND

enum {
    TRIES_PER_PAIR = 8,
    MAX_POINTS = 4096,
};

struct paired_reading paired_reading_take(clockid_t clock)
{
    struct paired_reading best = {.error_ns = UINT64_MAX};
    for (int i = 0; i < TRIES_PER_PAIR; i++) {
        uint64_t before = now_ns(clock), counter = counter_now();
        counter_now(); /* keeps the next reading from starting before that one is done */
        uint64_t width = now_ns(clock) - before;
        if (width / 2 + 1 < best.error_ns)
            best = (struct paired_reading){counter, before + width / 2, width / 2 + 1};
    }
    return best;
}

void calibration_free(struct calibration *calibration)
{
    VECTOR_FREE(&calibration->points);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* How far the middle pair is from the line through its neighbours: what leaving it out would cost.
 */
static uint64_t bend_at(const struct calibration_point *middle)
{
    struct page_time line = conversion_through(&middle[-1].pair, &middle[1].pair);
    return distance(conversion_to_time(&line, middle->pair.counter), middle->pair.time);
}

/* Drops every other point of the older half. */
static void thin_out(struct calibration *calibration)
{
    struct calibration_point *points = calibration->points.items;
    size_t kept = 0, count = calibration->points.count;
    uint64_t worst_bend = 0;
    for (size_t i = 0; i < count; i++) {
        struct calibration_point point = points[i];
        if (i < count / 2) {
            uint64_t bend = bend_at(&points[i + 1]);
            worst_bend = MAX(worst_bend, bend);
            point.line = conversion_through(&point.pair, &points[i + 2].pair);
            i++;
        }
        points[kept++] = point;
    }
    calibration->points.count = kept;
    calibration->error_ns = MAX(calibration->error_ns, 2 * worst_bend);
}

static const struct paired_reading *rate_baseline(const struct calibration *calibration)
{
    const struct calibration_point *last = VECTOR_LAST(&calibration->points), *point = last - 1;
    while (point > calibration->points.items &&
           last->pair.time - point->pair.time < RATE_BASELINE_NS)
        point--;
    return &point->pair;
}

static uint64_t tick_ns(const struct page_time *line)
{
    return page_time_scale(line, 1) + 1;
}

struct pmuscope_error *calibration_add(struct calibration *calibration, struct paired_reading pair)
{
    if (calibration->points.count) {
        struct calibration_point *last = VECTOR_LAST(&calibration->points);
        struct page_time line = conversion_through(&last->pair, &pair);
        if (pair.counter < last->pair.counter || pair.time < last->pair.time) {
            calibration->points.count = 0;
            calibration->steps++;
        } else if (conversion_is_usable(&line)) {
            last->line = line;
        } else {
            return NULL;
        }
    }
    if (calibration->points.count == MAX_POINTS)
        thin_out(calibration);
    TRY(VECTOR_PUSH(&calibration->points, (struct calibration_point){.pair = pair}));
    if (!calibration_is_usable(calibration))
        return NULL;

    struct calibration_point *last = VECTOR_LAST(&calibration->points);
    last->line = conversion_through(&last->pair, rate_baseline(calibration));
    if (!conversion_is_usable(&last->line))
        last->line = last[-1].line;
    uint64_t reading_error = MAX(pair.error_ns, last[-1].pair.error_ns) + tick_ns(&last->line);
    uint64_t bend = calibration->points.count > 2 ? bend_at(last - 1) : 0;
    uint64_t rounding = distance(conversion_to_time(&last[-1].line, pair.counter), pair.time);
    calibration->error_ns = MAX(calibration->error_ns, reading_error + bend + rounding);
    return NULL;
}

/* The last point at or before the value, or else the first. */
static const struct calibration_point *find_point(const struct calibration *calibration,
                                                  uint64_t value, bool is_time)
{
    size_t low = 0, high = calibration->points.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        const struct paired_reading *pair = &calibration->points.items[middle].pair;
        if ((is_time ? pair->time : pair->counter) <= value)
            low = middle;
        else
            high = middle;
    }
    return &calibration->points.items[low];
}

uint64_t calibration_to_time(const struct calibration *calibration, uint64_t counter)
{
    return conversion_to_time(&find_point(calibration, counter, false)->line, counter);
}

uint64_t calibration_to_counter(const struct calibration *calibration, uint64_t time)
{
    return conversion_to_counter(&find_point(calibration, time, true)->line, time);
}

uint64_t calibration_error_at(const struct calibration *calibration, uint64_t counter)
{
    const struct calibration_point *first = calibration->points.items;
    const struct paired_reading *last = &VECTOR_LAST(&calibration->points)->pair;
    double baselines_away = 0;
    if (counter > last->counter)
        baselines_away = (double)(counter - last->counter) /
                         (double)(last->counter - rate_baseline(calibration)->counter);
    else if (counter < first->pair.counter)
        baselines_away = (double)(first->pair.counter - counter) /
                         (double)(first[1].pair.counter - first->pair.counter);
    return (uint64_t)fmin(ceil((double)calibration->error_ns * (1 + 2 * baselines_away)), 0x1p63);
}

struct page_time calibration_overall(const struct calibration *calibration)
{
    return conversion_through(&calibration->points.items->pair,
                              &VECTOR_LAST(&calibration->points)->pair);
}
