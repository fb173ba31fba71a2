/* Keeps D2D's samples true beside a program that works in frames.
 *
 * A game holds the GPU for 12 ms in every 17. Ten milliseconds of D2D then hold one whole wait and
 * a little copying, and since they end when the game lets go, the next ones begin at the same point
 * of a frame. So beside other load, D2D's samples span several frames, and every sample's length
 * varies. To know that there is load, a short run of copies in each sample, the probe, is timed by
 * itself: it nearly always falls between two waits. */
#pragma once

#include "engine/types/event.h"

#define PROBE_NS (100 * NS_PER_US)
/* The shortest wait for another process is about 0.4 ms. */
#define WAIT_MIN_NS (250.0 * NS_PER_US)
enum { RECENT_PROBES = 8 };

/* Zeroed memory has seen nothing. */
struct contention {
    double probed_call_ns[RECENT_PROBES];
    unsigned probes, crowded_until_probe, heavy_until_probe;
    double alone_call_ns; /* one call's time with the GPU to itself; 0 until there is a probe */
    uint64_t random;
};

void contention_add_probe(struct contention *contention, int64_t elapsed_ns, uint32_t calls);
/* How long `calls` calls would take with the GPU to themselves, or 0 if probes cannot tell. */
int64_t contention_alone_ns(const struct contention *contention, uint64_t calls);
/* How long the next sample should be, given what a D2D call now takes on average. */
int64_t contention_sample_ns(struct contention *contention, enum direction direction,
                             int64_t usual_ns, double d2d_call_ns);
