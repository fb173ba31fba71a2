/* A worker's buffers, and the walk through them.
 *
 * Unless the job reuses one, successive copies use successive slots of buffers that are larger than
 * the caches, so that no copy finds its data already there. Pinning is slow, so buffers are kept
 * while they still suit. */
#pragma once

#include "engine/measure/budget.h"
#include "engine/measure/job.h"

enum { BUFFER_HOST, BUFFER_FIRST, BUFFER_SECOND, BUFFER_PEER, BUFFER_COUNT };

/* It is empty if all but `host_budget` is zero. */
struct buffer_set {
    struct host_budget *host_budget;
    struct buffer *buffers[BUFFER_COUNT];
    struct buffer_spec asked[BUFFER_COUNT];
    struct buffers report;
    uint64_t copies[DIRECTION_COUNT];
};

/* Whether the buffers suit the job as they are. */
bool buffer_set_suits(const struct buffer_set *set, const struct inventory *inventory, int gpu,
                      const struct job *job);
/* A size that is past the shares is refused, as a fault of the device, before anything is freed. */
void buffer_set_prepare(struct buffer_set *set, struct device *device,
                        const struct inventory *inventory, const struct job *job);
void buffer_set_release(struct buffer_set *set, struct device *device);

/* Between the first slots, without moving on. */
struct copy buffer_set_first_copy(const struct buffer_set *set, const struct job *job,
                                  enum direction direction);
struct copy buffer_set_next_copy(struct buffer_set *set, const struct job *job,
                                 enum direction direction);
