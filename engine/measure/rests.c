#include "engine/measure/rests.h"

#include "engine/base/random.h"
#include "engine/base/stats.h"

#include <math.h>

enum { REST_FACTOR = 110, LINK_REST_FACTOR = 60 };
#define REST_MIN_NS (500 * NS_PER_MS)
#define REST_MAX_NS NS_PER_S
/* Bursts that have agreed for a while can be this much further apart. */
#define CALM_REST_RATIO 1.8
enum { CALM_BURSTS = 3 };
/* A change of this size may become a shift. */
#define MOVED_RATIO 1.13
#define HASTY_REST_NS (220 * NS_PER_MS)
/* A rate that never settles gets one early burst in this time, once it has had a dozen. */
#define HASTE_COSTS_NS (3 * NS_PER_S)
#define HASTE_CREDIT_NS (12 * HASTE_COSTS_NS)
#define LINK_EVERY_NS (NS_PER_S / 3)

static double median_of(const struct rests *rests, double (*value_of)(const struct sample *))
{
    double values[RECENT_BURSTS];
    const size_t count = MIN(rests->count, RECENT_BURSTS);
    for (size_t i = 0; i < count; i++)
        values[i] = value_of(&rests->recent[i]);
    return stats_median(values, count);
}

/* A program that takes more than time slices would give it may draw only 30 frames a second. Little
 * of such a burst is our own, so it can be twice as long. */
int64_t rests_burst_span_ns(const struct rests *rests)
{
    return median_of(rests, sample_waited_percent) > 60 ? 2 * BURST_FRAME_NS : BURST_FRAME_NS;
}

void rests_after_d2d(struct rests *rests, int64_t now_ns, const struct burst *burst)
{
    const double ratio = sample_gb_per_s(&burst->sample) / median_of(rests, sample_gb_per_s);
    const bool moved = ratio > MOVED_RATIO || ratio < 1 / MOVED_RATIO;
    /* It takes five bursts to hold a level, at the start as after a change. */
    const bool unsettled = rests->count < RECENT_BURSTS / 2 || moved;
    int64_t rest_ns = CLAMP(burst->own_ns * REST_FACTOR, REST_MIN_NS, REST_MAX_NS);
    /* Beside time slices, one burst in four or so holds a turn fewer than the others. */
    if (!moved || rests->moved)
        rests->agreeing = moved ? 0 : MIN(rests->agreeing + 1, CALM_BURSTS);
    rests->moved = moved;
    if (rests->agreeing == CALM_BURSTS && !moved)
        rest_ns = llround((double)rest_ns * CALM_REST_RATIO);
    if (unsettled && rests->haste_paid_ns < now_ns + HASTE_CREDIT_NS) {
        rests->haste_paid_ns = MAX(rests->haste_paid_ns, now_ns) + HASTE_COSTS_NS;
        rest_ns = HASTY_REST_NS;
    }
    rests->recent[rests->count++ % RECENT_BURSTS] = burst->sample;
    rests->d2d_due_ns =
        now_ns + llround((double)rest_ns * (0.8 + 0.2 * random_unit(&rests->random)));
}

/* The time follows from the clock alone, so GPUs that are measured together copy at once. */
void rests_after_link(struct rests *rests, int64_t now_ns, int64_t busy_ns)
{
    const int64_t rest_ns = MIN(busy_ns, NS_PER_S) * LINK_REST_FACTOR;
    const int64_t turn = now_ns / LINK_EVERY_NS + MAX(rest_ns / LINK_EVERY_NS, 1);
    uint64_t state = (uint64_t)turn;
    state = random_next(&state);
    rests->link_due_ns =
        turn * LINK_EVERY_NS + llround(random_unit(&state) * (double)LINK_EVERY_NS / 2);
}
