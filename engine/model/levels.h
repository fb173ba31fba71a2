/* Tells a lasting change in one direction's rate from noise.
 *
 * Single samples are no guide: beside a game they fall into two heaps, and any machine has a stall
 * now and then. So samples are pooled into blocks of 250 ms, and a level is the median of some
 * blocks. A step is four blocks in a row that hold a new level, at least 15% from the level before
 * and far outside the scatter of both. */
#pragma once

#include "engine/types/event.h"

enum { LEVEL_BLOCKS = 40, BLOCK_SAMPLES_MAX = 32, LEVEL_RECENT = 4, LEVEL_LONGEST = 16 };

struct level_block {
    int64_t start_ns, end_ns;
    double gb_per_s;
};

/* Zeroed memory has seen no samples. */
struct levels {
    struct sample samples[BLOCK_SAMPLES_MAX]; /* of the block that is being filled */
    size_t sample_count;
    int64_t start_ns, end_ns;
    struct level_block blocks[LEVEL_BLOCKS]; /* since the last step, the oldest first */
    size_t count;
    double unrest; /* the mean change from one block to the next, over the last half minute */
    uint64_t unrest_blocks;
    double carried_gb_per_s; /* the level under the settings before, or 0 */
    int64_t restarted_ns;
    int64_t pool_began_ns; /* when the running mean of gentle pace last started afresh */
};

struct step {
    int64_t time_ns;
    int64_t doubt_ns; /* it may have come this much earlier */
    double before_gb_per_s, after_gb_per_s;
    bool by_setting; /* it is the change across levels_restart */
    double unrest;   /* of the levels, when it was found */
    /* A moment near the step at which the lower of the two levels held. What slowed the rate was at
     * work then, whatever came and went on the way between the levels. */
    int64_t slow_ns;
};

/* Returns true, and fills in `step`, when this sample confirms one. `pooled` says that each sample
 * is a running mean, as at gentle pace, which turns a step into a ramp. */
bool levels_add(struct levels *levels, int64_t time_ns, const struct sample *sample, bool pooled,
                struct step *step);
/* Starts over under new settings. The first level will be compared with the present one. */
void levels_restart(struct levels *levels, int64_t time_ns);
/* The level of the last `blocks` blocks that ended by `time_ns`. NAN if there are fewer than two.
 */
double levels_at(const struct levels *levels, int64_t time_ns, size_t blocks);
