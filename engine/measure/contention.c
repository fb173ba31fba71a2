#include "engine/measure/contention.h"

#include "engine/base/random.h"
#include "engine/measure/job.h"

#include <math.h>

/* Shorter copies go as fast as the CPU can queue them, and longer ones seldom fit between waits. */
#define TELLING_CALL_MIN_NS (10.0 * NS_PER_US)
#define TELLING_CALL_MAX_NS (800.0 * NS_PER_US)
/* A game that fills the GPU falls behind while we copy, and drops a frame about every 0.1 s, which
 * gives us its time. It catches up while the other directions have their turns, so those are kept
 * short and D2D's long. Otherwise D2D would read up to a quarter lower than it does alone. */
#define HEAVY_SLOWDOWN 2.6
#define HEAVY_SAMPLE_NS (20.0 * SEGMENT_NS)
#define HEAVY_LINK_SAMPLE_NS (0.6 * SEGMENT_NS)
/* Beside a compositor the link's turns are short too, so that a round lasts as long as it does on
 * an idle GPU. They still span four of its time slices. */
#define LIGHT_SLOWDOWN 2.0
#define LIGHT_SAMPLE_NS (2.4 * SEGMENT_NS)
#define LIGHT_LINK_SAMPLE_NS (0.43 * SEGMENT_NS)

void contention_add_probe(struct contention *contention, int64_t elapsed_ns, uint32_t calls)
{
    const double call_ns = (double)MAX(elapsed_ns, 1) / calls;
    contention->probed_call_ns[contention->probes++ % RECENT_PROBES] = call_ns;
    double fastest_ns = call_ns;
    for (unsigned i = 0; i < MIN(contention->probes, RECENT_PROBES); i++)
        fastest_ns = fmin(fastest_ns, contention->probed_call_ns[i]);
    /* The newest probe follows a change of clocks at once, so it is believed unless it waited. */
    contention->alone_call_ns = (call_ns - fastest_ns) * calls < WAIT_MIN_NS ? call_ns : fastest_ns;
}

static bool probes_tell(const struct contention *contention)
{
    return contention->probes >= 2 && contention->alone_call_ns >= TELLING_CALL_MIN_NS &&
           contention->alone_call_ns <= TELLING_CALL_MAX_NS;
}

int64_t contention_alone_ns(const struct contention *contention, uint64_t calls)
{
    return probes_tell(contention) ? llround(contention->alone_call_ns * (double)calls) : 0;
}

int64_t contention_sample_ns(struct contention *contention, enum direction direction,
                             int64_t usual_ns, double d2d_call_ns)
{
    const double slowdown = contention->probes ? d2d_call_ns / contention->alone_call_ns : 1;
    /* At 30 frames a second most short samples meet no frame, so one that did is remembered. */
    if (slowdown >= (probes_tell(contention) ? 1.1 : 2))
        contention->crowded_until_probe = contention->probes + RECENT_PROBES;
    if (contention->probes >= contention->crowded_until_probe)
        return usual_ns;
    const double chance = random_unit(&contention->random);
    /* The time that a dropped frame gives us can make the load look light for a sample or two. */
    if (slowdown > HEAVY_SLOWDOWN)
        contention->heavy_until_probe = contention->probes + 3;
    if (contention->probes < contention->heavy_until_probe && slowdown > 1.5)
        return llround((direction == DIRECTION_D2D ? HEAVY_SAMPLE_NS : HEAVY_LINK_SAMPLE_NS) *
                       (0.8 + 0.4 * chance));
    /* For D2D that is 20 ms of copying with the waits that come with it. */
    const bool is_light = slowdown < LIGHT_SLOWDOWN;
    const double d2d_ns = is_light ? LIGHT_SAMPLE_NS : 2 * slowdown * SEGMENT_NS;
    const double link_ns =
        is_light ? fmin((double)usual_ns, LIGHT_LINK_SAMPLE_NS) : (double)usual_ns;
    const double mean_ns = direction == DIRECTION_D2D ? d2d_ns : link_ns;
    return llround(mean_ns * (0.6 + 0.8 * chance));
}
