/* A worker's buffers, and the walk through them.
 *
 * Successive copies use successive slots of buffers that are larger than the caches, so that no
 * copy finds its data already there. Pinning is slow, so buffers are kept while they still suit. */
#pragma once

#include "engine/device/device.h"
#include "engine/measure/job.h"

/* The most that bwscope takes of what is free. */
#define GPU_SHARE_PERCENT 80
#define HOST_SHARE_PERCENT 50

enum { ARENA_HOST, ARENA_FIRST, ARENA_SECOND, ARENA_PEER, ARENA_BUFFERS };

/* Zeroed memory is an empty one. */
struct arena {
    struct buffer *buffers[ARENA_BUFFERS];
    struct buffer_spec asked[ARENA_BUFFERS];
    struct buffers report;
    uint64_t copies[DIRECTION_COUNT];
    uint64_t checks;
};

/* What a GPU must be left with: 1 GiB, or a tenth of a small one. */
uint64_t gpu_floor_bytes(const struct gpu_info *gpu);

/* Whether the buffers suit the job as they are. */
bool arena_suits(const struct arena *arena, const struct inventory *inventory, int gpu,
                 const struct job *job);
/* A size that is past the shares is refused, as a fault of the device, before anything is freed. */
void arena_prepare(struct arena *arena, struct device *device, const struct inventory *inventory,
                   const struct job *job);
void arena_release(struct arena *arena, struct device *device);

struct copy arena_next_copy(struct arena *arena, const struct job *job, enum direction direction);
/* Copies a pattern over a poisoned destination and compares; wrong data becomes a fault of the
 * device. The streams must be idle. Returns how long the copy took. */
int64_t arena_check(struct arena *arena, struct device *device, const struct job *job,
                    enum direction direction);
