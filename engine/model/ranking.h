/* Every way of copying in one direction, from the fastest to the slowest. */
#pragma once

#include "engine/model/model.h"

struct ranked {
    const struct result *result;
    int rank; /* from 1; ways that differ by no more than the noise share one */
    bool tied;
    double ratio; /* to the plain way: pageable memory or, for D2D, the dma engine. May be NAN. */
};

enum { WAY_MAX = MEMORY_COUNT * ENGINE_COUNT };

/* Tied ways are in a fixed order, the plainest first, so that they do not keep changing places. */
struct ranking {
    struct ranked rows[WAY_MAX];
    int count;
};

/* Ranks the results that are like `like` but for their memory and engine. */
void ranking_read(struct ranking *ranking, const struct model *model, int gpu,
                  enum experiment experiment, struct copy_spec like);
/* A result's own row in its ranking, or NULL if there is no other way to rank it against. */
const struct ranked *ranking_find(struct ranking *ranking, const struct model *model,
                                  const struct gpu_result *row);
/* "pinned" or "pinned, graph"; for D2D, the engine alone. */
struct label way_name(const struct copy_spec *spec);
/* "cudaMallocHost, cudaMemcpyAsync" */
struct label way_calls(const struct copy_spec *spec);
