#include "engine/base/stats.h"

#include <math.h>
#include <stdlib.h>

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

void stats_sort(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
}

double stats_percentile(const double *sorted, size_t count, double percent)
{
    if (count == 0)
        return NAN;
    const double position = percent / 100 * (double)(count - 1);
    const size_t below = (size_t)position;
    const size_t above = MIN(below + 1, count - 1);
    return sorted[below] + (sorted[above] - sorted[below]) * (position - (double)below);
}

double stats_median(double *values, size_t count)
{
    stats_sort(values, count);
    return stats_percentile(values, count, 50);
}

void decimator_add(struct decimator *decimator, double value)
{
    if (decimator->seen++ % BIT(decimator->halvings) != 0)
        return;
    if (decimator->kept == DECIMATOR_SIZE) {
        decimator->kept /= 2;
        decimator->halvings++;
        for (size_t i = 0; i < decimator->kept; i++)
            decimator->values[i] = decimator->values[2 * i];
    }
    decimator->values[decimator->kept++] = (float)value;
}

struct spread decimator_spread(const struct decimator *decimator)
{
    double sorted[DECIMATOR_SIZE];
    const size_t count = decimator->kept;
    for (size_t i = 0; i < count; i++)
        sorted[i] = decimator->values[i];
    const double median = stats_median(sorted, count);
    return (struct spread){stats_percentile(sorted, count, 5), median,
                           stats_percentile(sorted, count, 95)};
}
