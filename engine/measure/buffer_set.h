/* A worker's buffers, and the walk through them.
 *
 * Unless the job reuses one, successive copies use successive slots of buffers that are larger than
 * the caches, so that no copy finds its data already there. Pinning is slow, so buffers are kept
 * while they still suit. */
#pragma once

#include "engine/measure/budget.h"
#include "engine/measure/job.h"

enum { ARENA_HOST, ARENA_FIRST, ARENA_SECOND, ARENA_PEER, ARENA_BUFFERS };

/* It is empty if all but `host_budget` is zero. */
struct arena {
    struct host_budget *host_budget;
    struct buffer *buffers[ARENA_BUFFERS];
    struct buffer_spec asked[ARENA_BUFFERS];
    struct buffers report;
    uint64_t copies[DIRECTION_COUNT];
};

/* Whether the buffers suit the job as they are. */
bool arena_suits(const struct arena *arena, const struct inventory *inventory, int gpu,
                 const struct job *job);
/* A size that is past the shares is refused, as a fault of the device, before anything is freed. */
void arena_prepare(struct arena *arena, struct device *device, const struct inventory *inventory,
                   const struct job *job);
void arena_release(struct arena *arena, struct device *device);

/* Between the first slots, without moving on. */
struct copy arena_first_copy(const struct arena *arena, const struct job *job,
                             enum direction direction);
struct copy arena_next_copy(struct arena *arena, const struct job *job, enum direction direction);
