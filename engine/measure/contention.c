#include "engine/measure/contention.h"

#include "engine/base/random.h"
#include "engine/base/stats.h"
#include "engine/measure/job.h"

#include <math.h>

/* The shortest wait for another process is about 0.4 ms. */
#define WAIT_MIN_NS (250.0 * NS_PER_US)
/* Shorter copies go as fast as the CPU can queue them, and longer ones seldom fit between waits. */
#define TELLING_CALL_MIN_NS (10.0 * NS_PER_US)
#define TELLING_CALL_MAX_NS (800.0 * NS_PER_US)
/* A game that fills the GPU falls behind while we copy, and drops a frame about every 0.1 s, which
 * gives us its time. It catches up while the other directions have their turns, so those are kept
 * short and D2D's long. Otherwise D2D would read up to a quarter lower than it does alone. */
#define HEAVY_SLOWDOWN 2.6
#define HEAVY_SAMPLE_NS (17.0 * SEGMENT_NS)
#define HEAVY_LINK_SAMPLE_NS (0.6 * SEGMENT_NS)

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
    if (slowdown > HEAVY_SLOWDOWN)
        return llround((direction == DIRECTION_D2D ? HEAVY_SAMPLE_NS : HEAVY_LINK_SAMPLE_NS) *
                       (0.8 + 0.4 * chance));
    /* For D2D that is 20 ms of copying with the waits that come with it, and at least a slow frame.
     */
    const double mean_ns =
        direction == DIRECTION_D2D ? fmax(2 * slowdown, 3.4) * SEGMENT_NS : (double)usual_ns;
    return llround(mean_ns * (0.6 + 0.8 * chance));
}

struct sample contention_pool_burst(struct contention *contention, struct sample burst)
{
    struct sample *bursts = contention->bursts[burst.direction];
    bursts[contention->burst_counts[burst.direction]++ % POOLED_BURSTS] = burst;
    const size_t count = MIN(contention->burst_counts[burst.direction], POOLED_BURSTS);
    double rates[POOLED_BURSTS];
    for (size_t i = 0; i < count; i++)
        rates[i] = sample_gb_per_s(&bursts[i]);
    const double usual = stats_median(rates, count);
    double bytes[2] = {0};
    double elapsed_ns[2] = {0};
    int stalls = 0;
    for (size_t i = 0; i < count; i++) {
        const bool stalled = sample_gb_per_s(&bursts[i]) < usual / 2;
        bytes[stalled] += (double)bursts[i].bytes;
        elapsed_ns[stalled] += (double)bursts[i].elapsed_ns;
        stalls += stalled;
    }
    /* A lone stall would otherwise lower 13 samples, which looks like load. Load on the link meets
     * most bursts, while a compositor may meet only two of D2D's. */
    if (stalls > (burst.direction == DIRECTION_D2D ? 1 : 2)) {
        bytes[0] += bytes[1];
        elapsed_ns[0] += elapsed_ns[1];
    }
    burst.elapsed_ns = llround(elapsed_ns[0] * (double)burst.bytes / fmax(bytes[0], 1));
    return burst;
}

/* Whole thirtieths of a second change nothing at 30, 60, 90 or 120 frames a second. The rest moves
 * each burst on by 0.618 of a frame at 60, the golden ratio, which spreads them most evenly. */
int64_t contention_burst_interval_ns(int64_t rest_ns)
{
    const double thirtieth_ns = 1e9 / 30;
    return llround((ceil((double)rest_ns / thirtieth_ns) + 0.309) * thirtieth_ns);
}
