/* What each of a process's CUDA graphs copies. */
#pragma once

#include "injection/wire.h"

#include <stdbool.h>

enum { GRAPHS = 1024, GRAPH_COPY_KINDS = 4 };

/* A graph's copies at its last launch with records. They stand for those of launches without. */
struct graph {
    uint64_t handle;
    uint32_t path;
    bool is_known;
    struct wire_span copies[GRAPH_COPY_KINDS];
};

struct graph_table {
    struct graph items[GRAPHS];
};

/* Never NULL: a new graph may take the place of another. */
struct graph *graph_for(struct graph_table *table, uint64_t handle, uint32_t path);
void graph_add_copy(struct graph *graph, const struct wire_span *record);
bool graph_copies_host(const struct graph *graph);
