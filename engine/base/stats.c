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

void reservoir_add(struct reservoir *reservoir, double value)
{
    if (reservoir->seen++ % BIT(reservoir->halvings) != 0)
        return;
    if (reservoir->kept == RESERVOIR_SIZE) {
        reservoir->kept /= 2;
        reservoir->halvings++;
        for (size_t i = 0; i < reservoir->kept; i++)
            reservoir->values[i] = reservoir->values[2 * i];
    }
    reservoir->values[reservoir->kept++] = (float)value;
}

struct spread reservoir_spread(const struct reservoir *reservoir)
{
    double sorted[RESERVOIR_SIZE];
    const size_t count = reservoir->kept;
    for (size_t i = 0; i < count; i++)
        sorted[i] = reservoir->values[i];
    const double median = stats_median(sorted, count);
    return (struct spread){stats_percentile(sorted, count, 5), median,
                           stats_percentile(sorted, count, 95)};
}
