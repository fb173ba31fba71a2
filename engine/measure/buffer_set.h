/* A worker's buffers, and which part of them each copy uses.
 *
 * Successive copies use successive parts of buffers that are larger than the caches, so that no
 * copy finds its data already cached, unless the job asks to reuse one part. Pinning is slow, so
 * buffers are kept from job to job while they still suit. */
#pragma once

#include "engine/measure/budget.h"
#include "engine/measure/job.h"

enum { BUFFER_HOST, BUFFER_FIRST, BUFFER_SECOND, BUFFER_PEER, BUFFER_COUNT };

/* A buffer set is empty if every field but `host_budget` is zero. */
struct buffer_set {
    struct host_budget *host_budget;
    struct buffer *buffers[BUFFER_COUNT];
    struct buffer_spec asked[BUFFER_COUNT];
    struct buffer *retired; /* one in pieces that is no longer wanted, and not yet all freed */
    struct buffers report;
    uint64_t copies[DIRECTION_COUNT];
};

/* Whether the buffers suit the job as they are. */
bool buffer_set_suits(const struct buffer_set *set, const struct inventory *inventory, int gpu,
                      const struct job *job);
/* Frees and allocates buffers to suit the job. If they would exceed the memory budget, it sets the
 * device's fault and leaves the present buffers as they are. */
void buffer_set_prepare(struct buffer_set *set, struct device *device,
                        const struct inventory *inventory, const struct job *job);
/* Whether the host buffer is whole. Until it is, buffer_set_work_on must be called. */
bool buffer_set_is_ready(const struct buffer_set *set);
/* Frees a piece of the retired buffer or, if there is none, makes a piece of the host buffer. */
void buffer_set_work_on(struct buffer_set *set, struct device *device);
void buffer_set_release(struct buffer_set *set, struct device *device);

/* The first gives a copy between the first parts of the buffers. The second gives a copy between
 * the direction's next parts, and moves on. */
struct copy buffer_set_first_copy(const struct buffer_set *set, const struct job *job,
                                  enum direction direction);
struct copy buffer_set_next_copy(struct buffer_set *set, const struct job *job,
                                 enum direction direction);
