/* When the bursts of gentle pace are due, and how long D2D's are.
 *
 * They come at random times, so that they fall on all parts of another program's work. D2D has the
 * GPU for about 1% of the time. When its rate moves, a few come close together, so that the change
 * is told within seconds. */
#pragma once

#include "engine/measure/burst.h"

/* It spans four of the link's time slices. */
#define LINK_BURST_NS (4 * NS_PER_MS)
enum { RECENT_BURSTS = 9 };

/* Zeroed memory has both kinds due at once. */
struct rests {
    int agreeing; /* how many of the last bursts were near the median */
    bool moved;   /* the last was not */
    int64_t link_due_ns, d2d_due_ns;
    struct sample recent[RECENT_BURSTS]; /* D2D's; circular */
    unsigned count;
    int64_t haste_paid_ns; /* by when the bursts that came early will have been made up for */
    uint64_t random;
};

int64_t rests_burst_span_ns(const struct rests *rests);
void rests_after_d2d(struct rests *rests, int64_t now_ns, const struct burst *burst);
/* `busy_ns` is the longest that a direction took. */
void rests_after_link(struct rests *rests, int64_t now_ns, int64_t busy_ns);
