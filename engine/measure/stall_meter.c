#include "engine/measure/stall_meter.h"

#include "engine/base/stats.h"

#include <math.h>
#include <string.h>

#define TICK_NS (100.0 * NS_PER_US)
#define SWEEP_NS (200 * NS_PER_MS)
/* A sweep that was cut shorter than this is not sent. */
#define SWEEP_MIN_NS (20 * NS_PER_MS)
/* An undisturbed tick seldom takes twice the median. */
#define STALL_RATIO 3.0
#define TICK_MIN_BYTES (4 * KIB)
/* The driver's launch queue blocks near a thousand entries, so a batch has at most 200. */
enum { BATCH_CALLS = 200, TICK_COPIES_MAX = 8, BATCH_SLOTS = BATCHES_IN_FLIGHT + 1 };
_Static_assert((int)BATCH_SLOTS <= (int)WAKING_TIMESTAMP_COUNT &&
                   WAKING_TIMESTAMP_COUNT + BATCH_SLOTS * BATCH_TICKS_MAX <= TIMESTAMP_COUNT,
               "each batch in flight, and the one before them, has timestamps of its own");

static uint32_t copies_in_tick(uint64_t tick_bytes)
{
    return (uint32_t)((tick_bytes + STALL_COPY_MAX_BYTES - 1) / STALL_COPY_MAX_BYTES);
}

static void queue_tick(struct task *task, enum direction direction, uint64_t tick_bytes,
                       int timestamp)
{
    const uint32_t copies = copies_in_tick(tick_bytes);
    for (uint32_t i = 0; i < copies; i++) {
        struct copy copy = buffer_set_next_copy(&task->buffer_set, &task->job, direction);
        copy.size_bytes = tick_bytes / copies;
        task->device->ops->copy(task->device, 0, &copy);
    }
    task->device->ops->timestamp(task->device, 0, timestamp);
}

/* The bytes that would take a tick's time, in whole pages for each copy. */
static uint64_t scaled_to_tick(uint64_t bytes, double elapsed_ns)
{
    const double wanted = (double)bytes * TICK_NS / fmax(elapsed_ns, 1);
    const uint64_t rough = (uint64_t)CLAMP(wanted, (double)TICK_MIN_BYTES,
                                           (double)(TICK_COPIES_MAX * STALL_COPY_MAX_BYTES));
    return round_up(rough, copies_in_tick(rough) * TICK_MIN_BYTES);
}

/* Grows a tick from the smallest until it takes long enough to give the rate. Each size counts by
 * the fastest of a few ticks, since any one of them may wait for another program. */
static uint64_t find_tick_bytes(struct task *task, enum direction direction)
{
    enum { TRIES = 4 };
    struct device *device = task->device;
    for (uint64_t bytes = TICK_MIN_BYTES;; bytes *= 4) {
        for (int i = 0; i <= TRIES; i++)
            queue_tick(task, direction, bytes, i);
        device->ops->await(device, TRIES);
        double fastest_ns = INFINITY;
        for (int i = 0; i < TRIES; i++)
            fastest_ns = fmin(fastest_ns, (double)device->ops->between_ns(device, i, i + 1));
        if (fastest_ns >= TICK_NS / 2 || bytes >= 4 * STALL_COPY_MAX_BYTES || device_failed(device))
            return scaled_to_tick(bytes, fastest_ns);
    }
}

/* Only a batch's last timestamp has to wake the thread. */
static int timestamp_of(const struct stall_meter *meter, uint32_t batch, uint32_t tick)
{
    const int slot = (int)(batch % BATCH_SLOTS);
    return tick + 1 == meter->batch_ticks
               ? slot
               : WAKING_TIMESTAMP_COUNT + slot * BATCH_TICKS_MAX + (int)tick;
}

static int end_of(const struct stall_meter *meter, uint32_t batch)
{
    return timestamp_of(meter, batch, meter->batch_ticks - 1);
}

static void queue_batch(struct stall_meter *meter, struct task *task)
{
    const uint32_t batch = meter->queued++;
    for (uint32_t tick = 0; tick < meter->batch_ticks; tick++)
        queue_tick(task, meter->direction, meter->tick_bytes[meter->direction],
                   timestamp_of(meter, batch, tick));
    task->device->ops->submit(task->device, 0);
    if (batch == 0 || !task->device->ops->reached(task->device, end_of(meter, batch - 1)))
        meter->trusted++;
}

static void finish_batch(struct stall_meter *meter, struct device *device)
{
    const uint32_t batch = meter->finished++;
    device->ops->await(device, end_of(meter, batch));
    for (uint32_t tick = 0; batch > 0 && batch < meter->trusted && tick < meter->batch_ticks &&
                            meter->tick_count < SWEEP_TICKS_MAX;
         tick++) {
        const int earlier = tick ? timestamp_of(meter, batch, tick - 1) : end_of(meter, batch - 1);
        const int64_t tick_ns =
            device->ops->between_ns(device, earlier, timestamp_of(meter, batch, tick));
        meter->ticks_ns[meter->tick_count++] = (double)tick_ns;
        meter->elapsed_ns += tick_ns;
    }
}

/* Other programs leave room for several ticks between their turns. If tick after tick is slow, the
 * rate itself has fallen, as when the link retrains. */
static bool has_slowed(const struct stall_meter *meter, size_t first, double slow_ns)
{
    enum { IN_A_ROW = 6 };
    size_t end = first;
    while (end < MIN(first + IN_A_ROW, meter->tick_count) && meter->ticks_ns[end] > slow_ns)
        end++;
    return end == first + IN_A_ROW;
}

/* Under Windows the GPU pauses between the batches that it is sent. The shortest of their first
 * ticks shows for how long, since another program may have used any of the other pauses. */
static double usual_first_tick_ns(const struct stall_meter *meter)
{
    double shortest_ns = INFINITY;
    for (size_t i = 0; i < meter->tick_count; i += meter->batch_ticks)
        shortest_ns = fmin(shortest_ns, meter->ticks_ns[i]);
    return shortest_ns;
}

/* A stall is what a slow tick took beyond a usual one, and is put in that tick's middle. */
static struct sweep sweep_of(const struct stall_meter *meter)
{
    double sorted[SWEEP_TICKS_MAX];
    memcpy(sorted, meter->ticks_ns, meter->tick_count * sizeof *sorted);
    const double usual_ns = fmax(stats_median(sorted, meter->tick_count), 1);
    struct sweep sweep = {meter->direction, 0, meter->tick_bytes[meter->direction],
                          llround(usual_ns)};
    const double pause_ns = fdim(usual_first_tick_ns(meter), usual_ns);
    for (size_t i = 0; i < meter->tick_count; i++) {
        const double tick_ns = meter->ticks_ns[i] - (i % meter->batch_ticks ? 0 : pause_ns);
        if (tick_ns > STALL_RATIO * fmax(usual_ns, TICK_NS)) {
            if (sweep.count == SWEEP_STALLS_MAX || has_slowed(meter, i, STALL_RATIO * usual_ns))
                break;
            sweep.stalls[sweep.count++] = (struct stall){
                (int32_t)fmin(((double)sweep.elapsed_ns + usual_ns / 2) / 1e3, INT32_MAX),
                (int32_t)fmin((tick_ns - usual_ns) / 1e3, INT32_MAX)};
        }
        sweep.elapsed_ns += llround(meter->ticks_ns[i]);
    }
    return sweep;
}

static int64_t end_sweep(struct stall_meter *meter, struct task *task)
{
    const enum direction direction = meter->direction;
    if (meter->elapsed_ns >= SWEEP_MIN_NS) {
        const struct event event = {.type = EVENT_SWEEP, .sweep = sweep_of(meter)};
        task_send(task, &event);
        meter->tick_bytes[direction] =
            scaled_to_tick(event.sweep.tick_bytes, (double)event.sweep.tick_ns);
    } else {
        /* The ticks may be so short that the CPU cannot keep ahead of them. */
        meter->tick_bytes[direction] = scaled_to_tick(meter->tick_bytes[direction], TICK_NS / 2);
    }
    stall_meter_abandon(meter, task->device);
    meter->sweeps[direction]++;
    meter->direction = task_next_direction(task, (int)direction);
    const bool enough = meter->sweeps[meter->direction] >= task->job.samples;
    return enough && device_now(task->device) >= task->end_ns ? STEP_DONE : STEP_AGAIN;
}

void stall_meter_begin(struct stall_meter *meter, const struct task *task)
{
    if (meter->generation != task->job.generation)
        memset(meter->tick_bytes, 0, sizeof meter->tick_bytes);
    memset(meter->sweeps, 0, sizeof meter->sweeps);
    meter->generation = task->job.generation;
    meter->direction = task_next_direction(task, -1);
}

int64_t stall_meter_step(struct stall_meter *meter, struct task *task)
{
    uint64_t *tick_bytes = &meter->tick_bytes[meter->direction];
    if (!*tick_bytes) {
        *tick_bytes = find_tick_bytes(task, meter->direction);
        return STEP_AGAIN;
    }
    meter->batch_ticks = BATCH_CALLS / (copies_in_tick(*tick_bytes) + 1);
    for (;;) {
        /* The ticks in flight are expected to take as long as those so far, stalls included. */
        const double tick_ns =
            meter->tick_count ? (double)meter->elapsed_ns / (double)meter->tick_count : TICK_NS;
        const uint32_t timed_ticks = (MAX(meter->queued, 1) - 1) * meter->batch_ticks;
        if (meter->queued - meter->finished == BATCHES_IN_FLIGHT ||
            meter->trusted < meter->queued || timed_ticks >= SWEEP_TICKS_MAX ||
            timed_ticks * tick_ns >= SWEEP_NS)
            break;
        queue_batch(meter, task);
    }
    if (meter->finished == meter->queued)
        return end_sweep(meter, task);
    finish_batch(meter, task->device);
    return STEP_AGAIN;
}

void stall_meter_abandon(struct stall_meter *meter, struct device *device)
{
    if (meter->finished < meter->queued)
        device->ops->await(device, end_of(meter, meter->queued - 1));
    meter->queued = meter->finished = meter->trusted = 0;
    meter->tick_count = 0;
    meter->elapsed_ns = 0;
}
