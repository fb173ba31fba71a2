#include "engine/measure/burst.h"

#include "engine/base/stats.h"
#include "engine/measure/contention.h"

#include <math.h>

#define PIECE_NS (400.0 * NS_PER_US)
/* Those in flight cover a late waking of this thread, and are what runs on after the span. */
enum { PIECES_IN_FLIGHT = 4, PIECES_MAX = 256, PIECE_CALLS_MAX = 128 };

struct piece {
    uint64_t bytes;
    int64_t queued_ns; /* by the host's clock, since the burst began */
    int64_t ended_ns;  /* by the GPU's, since its first timestamp */
};

struct pieces {
    struct piece items[PIECES_MAX];
    int count;
    int64_t first_wait_ns; /* until the GPU reached the first timestamp */
    int64_t calling_ns;
};

/* A copy that would outlast a piece is cut short. At such sizes that does not change the rate. */
static uint64_t queue_piece(struct task *task, double ns_per_byte)
{
    const uint64_t wanted_bytes = (uint64_t)fmin(PIECE_NS / ns_per_byte, (double)SIZE_MAX / 4);
    uint64_t bytes = 0;
    for (int calls = 0; calls < PIECE_CALLS_MAX && 4 * bytes <= 3 * wanted_bytes; calls++)
        bytes +=
            task_copy_at_most(task, 0, DIRECTION_D2D, round_up(2 * wanted_bytes + 1, 32 * MIB));
    return bytes;
}

static int timestamp_after(int piece)
{
    return (piece + 1) % WAKING_TIMESTAMP_COUNT;
}

static void run_pieces(struct task *task, int64_t span_ns, double ns_per_byte,
                       struct pieces *pieces)
{
    struct device *device = task->device;
    const int64_t began_ns = device_now(device);
    int64_t ended_ns = 0;
    device->ops->timestamp(device, 0, timestamp_after(-1));
    pieces->first_wait_ns = NEVER;
    for (int done = 0; done == 0 || done < pieces->count; done++) {
        while (pieces->count < MIN(done + PIECES_IN_FLIGHT, PIECES_MAX) &&
               (pieces->count < PIECES_IN_FLIGHT || device_now(device) - began_ns < span_ns)) {
            struct piece *piece = &pieces->items[pieces->count];
            piece->queued_ns = device_now(device) - began_ns;
            piece->bytes = queue_piece(task, ns_per_byte);
            pieces->calling_ns += device_now(device) - began_ns - piece->queued_ns;
            device->ops->timestamp(device, 0, timestamp_after(pieces->count++));
            device->ops->submit(device, 0);
        }
        device->ops->await(device, timestamp_after(done));
        const int64_t woken_ns = device_now(device) - began_ns;
        ended_ns += MAX(
            device->ops->between_ns(device, timestamp_after(done - 1), timestamp_after(done)), 1);
        pieces->items[done].ended_ns = ended_ns;
        /* The two clocks differ by the first wait, and by however late this thread woke. */
        pieces->first_wait_ns = MIN(pieces->first_wait_ns, woken_ns - ended_ns);
    }
}

static int64_t length_of(const struct piece *pieces, int index)
{
    return pieces[index].ended_ns - (index ? pieces[index - 1].ended_ns : 0);
}

/* Most pieces meet no wait. */
static double usual_ns_per_byte(const struct pieces *pieces)
{
    double times_ns[PIECES_MAX];
    for (int i = 0; i < pieces->count; i++)
        times_ns[i] = (double)length_of(pieces->items, i) / (double)pieces->items[i].bytes;
    stats_sort(times_ns, (size_t)pieces->count);
    return stats_percentile(times_ns, (size_t)pieces->count, 30);
}

struct burst burst_take(struct task *task, int64_t span_ns, int64_t uncounted_ns,
                        double ns_per_byte)
{
    struct pieces pieces = {.count = 0};
    run_pieces(task, span_ns + uncounted_ns, ns_per_byte, &pieces);
    struct burst burst = {.ns_per_byte = usual_ns_per_byte(&pieces)};
    const double first_wait_ns = (double)pieces.first_wait_ns;
    double elapsed_ns = first_wait_ns >= WAIT_MIN_NS ? first_wait_ns : 0;
    double bytes = 0;
    double alone_ns = 0;
    bool ran_dry = false;
    for (int i = 0; i < pieces.count; i++) {
        const struct piece *piece = &pieces.items[i];
        const double length_ns = (double)length_of(pieces.items, i);
        const double usual_ns = burst.ns_per_byte * (double)piece->bytes;
        const double own_ns = length_ns - usual_ns < WAIT_MIN_NS ? length_ns : usual_ns;
        /* If this thread was held up until the GPU had nothing to do, the burst ends there. */
        ran_dry |=
            i > 0 && (double)(piece->queued_ns - piece[-1].ended_ns) > first_wait_ns + WAIT_MIN_NS;
        const double within = ran_dry ? 0 : CLAMP(((double)span_ns - elapsed_ns) / length_ns, 0, 1);
        const double share = i == 0 ? 1 : within;
        bytes += share * (double)piece->bytes;
        elapsed_ns += share * length_ns;
        alone_ns += share * own_ns;
        burst.own_ns += llround(own_ns);
    }
    const double whole_ns = (double)pieces.items[pieces.count - 1].ended_ns;
    burst.sample = (struct sample){
        .direction = DIRECTION_D2D,
        .bytes = (uint64_t)llround(bytes),
        .elapsed_ns = llround(elapsed_ns),
        .cpu_cores = task->job.times_calls ? (double)pieces.calling_ns / whole_ns : (double)NAN,
        .alone_ns = llround(alone_ns)};
    return burst;
}
