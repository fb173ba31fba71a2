/* Times single copies from the call until the wait for them returns. */
#pragma once

#include "engine/measure/task.h"

enum { FINE_BINS_PER_DOUBLING = 32, FINE_BINS = 40 * FINE_BINS_PER_DOUBLING };

/* Each bin keeps its sum too, so a percentile is a mean of real times, not a bin's edge. */
struct time_histogram {
    uint64_t counts[FINE_BINS];
    double sums_ns[FINE_BINS];
    uint64_t total;
    double worst_ns;
};

/* A zeroed meter has timed nothing yet. */
struct latency_meter {
    uint64_t generation;
    enum memory_kind memory;
    enum direction direction;
    int64_t next_report_ns;
    struct time_histogram histograms[DIRECTION_COUNT];
};

void latency_begin(struct latency_meter *meter, const struct task *task);
int64_t latency_step(struct latency_meter *meter, struct task *task);
