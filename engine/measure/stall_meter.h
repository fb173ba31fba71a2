/* Finds the moments in which copies stand still, with a timestamp after every 0.1 ms of copying.
 *
 * That much is a tick. Ticks are queued in batches, four batches ahead, and the thread sleeps until
 * the oldest is done. If the queue ran dry, the GPU would wait for us, and that would look like a
 * stall. So after queueing a batch, the thread checks that the batch before has not ended yet. If
 * it has, the sweep ends there. A sweep's first batch has none before it, and is not timed. */
#pragma once

#include "engine/measure/task.h"

/* The size of the buffers' parts that ticks are copied from. */
#define STALL_COPY_MAX_BYTES (64 * MIB)
enum { BATCHES_IN_FLIGHT = 4, BATCH_TICKS_MAX = 100, SWEEP_TICKS_MAX = 4096 };

/* A zeroed meter is idle. */
struct stall_meter {
    uint64_t generation;
    uint64_t tick_bytes[DIRECTION_COUNT]; /* 0 until the direction's rate is known */
    uint32_t sweeps[DIRECTION_COUNT];     /* tried in this job */
    enum direction direction;
    /* The sweep under way. Batches are counted from its start. */
    uint32_t queued, finished, batch_ticks;
    uint32_t trusted; /* how many batches were queued in time */
    int64_t elapsed_ns;
    size_t tick_count;
    double ticks_ns[SWEEP_TICKS_MAX];
};

void stall_meter_begin(struct stall_meter *meter, const struct task *task);
int64_t stall_meter_step(struct stall_meter *meter, struct task *task);
/* Waits for the batches in flight, and discards the sweep. */
void stall_meter_abandon(struct stall_meter *meter, struct device *device);
