#include "engine/measure/graphs.h"

#include <stdlib.h>

/* A replay takes a millisecond or two on a fast GPU. That makes its launch a small part of it, and
 * still fits several in a sample. */
#define WITHIN_GPU_BYTES (2 * GIB)
#define OVER_LINK_BYTES (64 * MIB)

void graphs_record(struct graphs *graphs, struct device *device, struct buffer_set *set,
                   const struct job *job, enum direction direction)
{
    if (graphs->items[direction])
        return;
    const uint64_t bytes = direction == DIRECTION_D2D ? WITHIN_GPU_BYTES : OVER_LINK_BYTES;
    const uint32_t count = (uint32_t)CLAMP(bytes / job->spec.size_bytes, 1, GRAPH_COPIES_MAX);
    struct copy *copies = allocate(count, sizeof *copies);
    for (uint32_t i = 0; i < count; i++)
        copies[i] = buffer_set_next_copy(set, job, direction);
    graphs->items[direction] = device->ops->record(device, copies, count);
    graphs->copies[direction] = count;
    free(copies);
}

void graphs_release(struct graphs *graphs, struct device *device)
{
    for (int direction = 0; direction < DIRECTION_COUNT; direction++)
        device->ops->release_graph(device, graphs->items[direction]);
    *graphs = (struct graphs){{NULL}};
}
