/* Percentiles of long runs in fixed memory. */
#pragma once

#include "engine/base/common.h"

/* The interpolated percentile of values sorted in rising order. NAN if there are none. */
double stats_percentile(const double *sorted, size_t count, double percent);
void stats_sort(double *values, size_t count);
/* Sorts the values. */
double stats_median(double *values, size_t count);

/* A decimator keeps evenly spaced values from a series of any length. When it fills, it drops every
 * second value, and from then on takes values half as often. A zeroed one is empty. */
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
