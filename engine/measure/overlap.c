#include "engine/measure/overlap.h"

#include <math.h>
#include <stdlib.h>

/* Well below the watchdog of a GPU that drives a display. */
#define KERNEL_MAX_NS (200 * NS_PER_MS)
enum { FIRST_ROUNDS = 256 };
enum moment { BEFORE_KERNEL, AFTER_KERNEL, AFTER_COPY, MOMENT_COUNT };

void overlap_begin(struct overlap_meter *meter)
{
    meter->rounds = FIRST_ROUNDS;
    meter->calibrations = 0;
    meter->runs = 0;
}

/* A timestamp shows when a kernel or copy became ready to run, but it may then have queued behind
 * another stream's. So each kernel's start is moved up to the end of the kernel that finished just
 * before it, and likewise for copies. */
static void tighten_starts(struct overlap *run)
{
    for (int i = 0; i < run->streams; i++) {
        struct overlap_piece *piece = &run->pieces[i];
        for (int j = 0; j < run->streams; j++) {
            const struct overlap_piece *other = &run->pieces[j];
            if (other->kernel_end_ns < piece->kernel_end_ns)
                piece->kernel_start_ns = MAX(piece->kernel_start_ns, other->kernel_end_ns);
            if (other->copy_end_ns < piece->copy_end_ns)
                piece->copy_start_ns = MAX(piece->copy_start_ns, other->copy_end_ns);
        }
    }
}

/* The number of the timestamp for a moment on a stream. Every timestamp slows the run that it
 * times, so with page-locked memory, where no call blocks and all streams start at once, they share
 * one starting timestamp. */
static int timestamp_of(const struct overlap *run, int stream, enum moment moment)
{
    const bool shared = moment == BEFORE_KERNEL && memory_traits[run->spec.memory].locked;
    return WAKING_TIMESTAMP_COUNT + (shared ? 0 : stream * MOMENT_COUNT + (int)moment);
}

static void queue_row(const struct overlap_meter *meter, struct task *task,
                      const struct overlap *run)
{
    struct device *device = task->device;
    const struct copy whole = buffer_set_next_copy(&task->buffer_set, &task->job, DIRECTION_D2H);
    const uint64_t share =
        round_up(whole.size_bytes, (uint64_t)run->streams) / (uint64_t)run->streams;
    for (int stream = 0; stream < run->streams; stream++) {
        const uint64_t done = MIN((uint64_t)stream * share, whole.size_bytes);
        struct copy piece = whole;
        piece.to_offset += done;
        piece.from_offset += done;
        piece.size_bytes = MIN(share, whole.size_bytes - done);
        if (stream == 0 ||
            timestamp_of(run, stream, BEFORE_KERNEL) != timestamp_of(run, 0, BEFORE_KERNEL))
            device->ops->timestamp(device, stream, timestamp_of(run, stream, BEFORE_KERNEL));
        if (run->row != OVERLAP_COPY)
            device->ops->compute(device, stream, meter->rounds / (uint32_t)run->streams);
        device->ops->timestamp(device, stream, timestamp_of(run, stream, AFTER_KERNEL));
        if (run->row != OVERLAP_KERNEL && piece.size_bytes > 0)
            device->ops->copy(device, stream, &piece);
        device->ops->timestamp(device, stream, timestamp_of(run, stream, AFTER_COPY));
        device->ops->submit(device, stream);
    }
}

static struct overlap run_row(const struct overlap_meter *meter, struct task *task,
                              enum overlap_row row)
{
    struct device *device = task->device;
    struct overlap run = {.spec = task->job.spec, .row = row};
    run.spec.direction = DIRECTION_D2H;
    run.streams = row > OVERLAP_SEQUENCE ? (int32_t)BIT(row - OVERLAP_SEQUENCE) : 1;
    queue_row(meter, task, &run);
    for (int stream = 0; stream < run.streams; stream++) {
        device->ops->drain(device, stream);
        int64_t at_ns[MOMENT_COUNT];
        for (enum moment moment = BEFORE_KERNEL; moment < MOMENT_COUNT; moment++) {
            const int64_t since_ns = device->ops->between_ns(
                device, timestamp_of(&run, 0, BEFORE_KERNEL), timestamp_of(&run, stream, moment));
            at_ns[moment] = MAX(since_ns, 0);
        }
        const int64_t kernel_end_ns = row == OVERLAP_COPY ? 0 : at_ns[AFTER_KERNEL];
        const int64_t end_ns = row == OVERLAP_KERNEL ? kernel_end_ns : at_ns[AFTER_COPY];
        run.pieces[stream] =
            (struct overlap_piece){at_ns[BEFORE_KERNEL], kernel_end_ns, kernel_end_ns, end_ns};
        run.elapsed_ns = MAX(run.elapsed_ns, end_ns);
    }
    tighten_starts(&run);
    return run;
}

static void calibrate(struct overlap_meter *meter, struct task *task)
{
    const double copy_ns = (double)run_row(meter, task, OVERLAP_COPY).elapsed_ns;
    const double kernel_ns = (double)run_row(meter, task, OVERLAP_KERNEL).elapsed_ns;
    const double wanted_ns = fmin(copy_ns * task->job.kernel_percent / 100, (double)KERNEL_MAX_NS);
    const double rounds = meter->rounds * fmin(wanted_ns / fmax(kernel_ns, 1), 1000);
    meter->rounds = (uint32_t)round_up((uint64_t)CLAMP(rounds, 1, 1e9), STREAM_MAX);
    meter->calibrations++;
}

static int by_elapsed(const void *left, const void *right)
{
    const int64_t a = ((const struct overlap *)left)->elapsed_ns;
    const int64_t b = ((const struct overlap *)right)->elapsed_ns;
    return (a > b) - (a < b);
}

/* Each row's median run is sent whole, so that its timeline is one that really happened. */
static void report(struct overlap_meter *meter, const struct task *task)
{
    const int middle = OVERLAP_REPEATS / 2;
    for (int row = 0; row < OVERLAP_ROW_COUNT; row++)
        qsort(meter->results[row], OVERLAP_REPEATS, sizeof(struct overlap), by_elapsed);
    const int64_t copy_ns = meter->results[OVERLAP_COPY][middle].elapsed_ns;
    const int64_t kernel_ns = meter->results[OVERLAP_KERNEL][middle].elapsed_ns;
    for (int row = 0; row < OVERLAP_ROW_COUNT; row++) {
        struct overlap run = meter->results[row][middle];
        run.expected_ns = row < OVERLAP_SEQUENCE
                              ? run.elapsed_ns
                              : overlap_expected_ns(copy_ns, kernel_ns, run.streams);
        task_send(task, &(struct event){.type = EVENT_OVERLAP, .overlap = run});
    }
}

int64_t overlap_step(struct overlap_meter *meter, struct task *task)
{
    if (meter->calibrations < OVERLAP_CALIBRATIONS) {
        calibrate(meter, task);
        return STEP_AGAIN;
    }
    const int row = meter->runs % OVERLAP_ROW_COUNT;
    meter->results[row][meter->runs / OVERLAP_ROW_COUNT] =
        run_row(meter, task, (enum overlap_row)row);
    if (++meter->runs < OVERLAP_ROW_COUNT * OVERLAP_REPEATS)
        return STEP_AGAIN;
    report(meter, task);
    return STEP_DONE;
}
