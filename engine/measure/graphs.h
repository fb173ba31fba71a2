/* The graph engine's graphs: for each direction, a run of copies that one call replays. */
#pragma once

#include "engine/measure/buffer_set.h"

/* Zeroed memory holds none. */
struct graphs {
    struct graph *items[DIRECTION_COUNT];
    uint32_t copies[DIRECTION_COUNT]; /* in each */
};

/* Records a direction's graph from the job's next copies, unless it is there already. */
void graphs_record(struct graphs *graphs, struct device *device, struct buffer_set *set,
                   const struct job *job, enum direction direction);
void graphs_release(struct graphs *graphs, struct device *device);
