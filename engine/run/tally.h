/* Pools the samples of each GPU and spec into results. */
#pragma once

#include "engine/model/model.h"

struct tally_row {
    int32_t gpu;
    struct result result;
    struct decimator rates;
    double cpu_cores_sum;
    double bytes; /* in the time that the samples stand for */
    int64_t elapsed_ns;
    int64_t last_ns, last_elapsed_ns; /* of the last sample */
    bool changed;
};

/* A zeroed tally is empty. */
struct tally {
    struct tally_row *rows;
    size_t count, changed_count;
};

void tally_clear(struct tally *tally);
void tally_add(struct tally *tally, enum experiment experiment, struct copy_spec spec,
               const struct event *sample, const struct gpu_model *gpu);
/* Gives a result that has changed since it was last taken. False if there is none. */
bool tally_take(struct tally *tally, struct event *event);
