/* A job, together with the device, buffers and sink that the measuring code needs to run it. */
#pragma once

#include "engine/base/heartbeat.h"
#include "engine/measure/buffer_set.h"

/* The graph engine's graphs: for each direction, a run of copies that one call replays.
 * Zeroed memory holds none. */
struct graphs {
    struct graph *items[DIRECTION_COUNT];
    uint32_t copies[DIRECTION_COUNT]; /* in each */
};

struct task {
    struct job job;
    struct device *device;
    struct buffer_set buffer_set;
    struct graphs graphs;
    struct sink sink;
    const struct heartbeat *heartbeat;
    const _Atomic enum restraint *restraint; /* that auto pace asks for */
    uint64_t checks;
    int64_t end_ns; /* when the job's duration is up */
};

/* A step returns the time of its next step, or one of these: step again now, or the job is done. */
#define STEP_AGAIN INT64_C(0)
#define STEP_DONE INT64_C(-1)

static inline void task_send(const struct task *task, const struct event *event)
{
    if (task->sink.send && !(task->device && device_failed(task->device)))
        task->sink.send(task->sink.context, event);
}

/* Whether the process was stopped, as by Ctrl-Z, between the two times. Always false on a virtual
 * clock: it never stops, but a worker's time runs ahead of the heartbeat's and would look like a
 * stop. */
static inline bool task_stopped_during(const struct task *task, int64_t from_ns, int64_t to_ns)
{
    return !machine_has_virtual_clock(task->device->machine) &&
           heartbeat_stopped_during(task->heartbeat, from_ns, to_ns);
}

static inline enum restraint task_restraint(const struct task *task)
{
    if (task->job.spec.pace == PACE_AUTO)
        return *task->restraint;
    return task->job.spec.pace == PACE_GENTLE ? RESTRAIN_ALL : RESTRAIN_NOTHING;
}

/* Queues the next copy of a direction, or its whole graph. Returns the bytes. Only a plain copy
 * keeps to `most_bytes`. */
static inline uint64_t task_copy_at_most(struct task *task, int stream, enum direction direction,
                                         uint64_t most_bytes)
{
    if (task->graphs.items[direction]) {
        task->device->ops->replay(task->device, stream, task->graphs.items[direction]);
        return task->graphs.copies[direction] * task->job.spec.size_bytes;
    }
    struct copy copy = buffer_set_next_copy(&task->buffer_set, &task->job, direction);
    if (copy.pieces == 1)
        copy.size_bytes = MIN(copy.size_bytes, most_bytes);
    task->device->ops->copy(task->device, stream, &copy);
    return copy.size_bytes * copy.pieces;
}

static inline uint64_t task_copy(struct task *task, int stream, enum direction direction)
{
    return task_copy_at_most(task, stream, direction, UINT64_MAX);
}

/* The direction after `direction` in the job's set, wrapping round to the first. */
static inline enum direction task_next_direction(const struct task *task, int direction)
{
    return (enum direction)bit_after(task->job.directions, direction);
}

/* Checks that copies deliver the right bytes. It copies a pattern over a poisoned destination and
 * compares; wrong data becomes a fault of the device. The streams must be idle. Returns how long
 * the copy took. */
int64_t check_copy(struct task *task, enum direction direction);
