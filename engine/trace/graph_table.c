#include "engine/trace/graph_table.h"

#include "engine/base/common.h"
#include "engine/base/units.h"

enum { GRAPHS_TRIED = 16 };

/* A handle may be used again for another graph, so its path counts too. */
struct graph *graph_for(struct graph_table *table, uint64_t handle, uint32_t path)
{
    const uint64_t first = hash_with(handle, path);
    struct graph *graph = NULL;
    for (uint64_t tried = 0; tried < GRAPHS_TRIED && (!graph || graph->path); tried++) {
        graph = &table->items[(first + tried) % GRAPHS];
        if (graph->handle == handle && graph->path == path)
            return graph;
    }
    *graph = (struct graph){handle, path};
    return graph;
}

void graph_add_copy(struct graph *graph, const struct wire_span *record)
{
    struct wire_span *sum = graph->copies;
    while (sum < graph->copies + GRAPH_COPY_KINDS - 1 && sum->copies &&
           (sum->direction != record->direction || sum->memory != record->memory))
        sum++;
    *sum = (struct wire_span){.bytes = MIN(sum->bytes + record->bytes, SIZE_MAX_BYTES),
                              .copies = sum->copies + 1,
                              .direction = record->direction,
                              .memory = record->memory,
                              .device = record->device};
}

bool graph_copies_host(const struct graph *graph)
{
    FOR_EACH (const struct wire_span, sum, graph->copies, GRAPH_COPY_KINDS)
        if (sum->copies && sum->direction != WIRE_D2D)
            return true;
    return false;
}
