/* Percentiles of long runs in fixed memory. */
#pragma once

#include "engine/base/common.h"

/* Of values in rising order, interpolated. NAN if there are none. */
double stats_percentile(const double *sorted, size_t count, double percent);
void stats_sort(double *values, size_t count);
/* Sorts the values. */
double stats_median(double *values, size_t count);

/* An even selection from a series of any length: when it fills, every second value goes, and from
 * then on it takes values half as often. Zeroed memory is an empty one. */
enum { DECIMATOR_SIZE = 256 };
struct decimator {
    float values[DECIMATOR_SIZE];
    uint32_t kept;
    uint32_t halvings;
    uint64_t seen;
};

struct spread {
    double p5, median, p95;
};

void decimator_add(struct decimator *decimator, double value);
struct spread decimator_spread(const struct decimator *decimator);
