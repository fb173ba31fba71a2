/* Times single copies from the call until the wait for them returns. */
#pragma once

#include "engine/measure/task.h"

enum { TIME_STEPS = 40 * FINE_STEPS_PER_DOUBLING };

/* Each step keeps its sum too, so a percentile is a mean of real times, not a step's edge. */
struct time_histogram {
    uint64_t counts[TIME_STEPS];
    double sums_ns[TIME_STEPS];
    uint64_t total;
    double worst_ns;
    double usual_ns; /* the median when it was last worked out; 0 until there are enough copies */
    uint64_t usual_total; /* how many there were then */
    size_t first, last;   /* the steps in use */
};

/* A zeroed meter has timed nothing yet. */
struct latency_meter {
    uint64_t generation;
    enum memory_kind memory;
    enum direction direction;
    int64_t next_report_ns;
    struct time_histogram histograms[DIRECTION_BOTH];
};

void latency_begin(struct latency_meter *meter, const struct task *task);
int64_t latency_step(struct latency_meter *meter, struct task *task);
