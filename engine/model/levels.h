/* Tells a lasting change in one direction's rate from noise.
 *
 * Single samples are no guide: beside a game they fall into two heaps, and any machine has a stall
 * now and then. So samples are pooled into blocks of 250 ms, and a level is the median of some
 * blocks. A change is four blocks in a row that hold a new level, at least 15% from the level
 * before and far outside the scatter of both. */
#pragma once

#include "engine/types/event.h"

enum { LEVEL_BLOCKS = 40, BLOCK_SAMPLES_MAX = 32, LEVEL_RECENT = 4, LEVEL_LONGEST = 16 };

struct level_block {
    int64_t start_ns, end_ns;
    double gb_per_s;
    enum pace pace;
};

/* Zeroed memory has seen no samples. */
struct levels {
    struct sample samples[BLOCK_SAMPLES_MAX]; /* of the block that is being filled */
    size_t sample_count;
    int64_t start_ns, end_ns;
    struct level_block blocks[LEVEL_BLOCKS]; /* since the last change, the oldest first */
    size_t count;
    double noise; /* the mean change from one block to the next, over the last half minute */
    uint64_t noise_blocks;
    int64_t held_since_ns; /* from when markers are too late to be of the last change */
    enum load_kind load;   /* the built-in one, where it bears on this GPU */
    /* What the first level after levels_restart is compared with. */
    struct carried {
        double gb_per_s; /* 0 for nothing */
        enum load_kind load;
        bool by_setting;
        struct settings settings; /* under which it held */
    } carried;
    struct settings settings; /* since levels_restart */
    int64_t restarted_ns;
    int64_t settles_ns; /* blocks before this are no part of that first level */
};

struct level_change {
    int64_t time_ns;
    int64_t uncertainty_ns; /* it may have come this much earlier */
    double before_gb_per_s, after_gb_per_s;
    bool by_setting;       /* it is the change across new settings */
    bool by_load;          /* it is the change across the start or end of the built-in load */
    double noise;          /* of the levels, when it was found */
    int64_t held_since_ns; /* likewise */
    enum load_kind load_before, load_after;
    struct settings settings_before, settings_after; /* only for a change across either */
};

/* Returns true, and fills in `change`, when this sample confirms one. `pooled` says that each
 * sample is a running mean, as in recordings that release 1.1 made at gentle pace. That turns a
 * change into a ramp. */
bool levels_add(struct levels *levels, int64_t time_ns, const struct sample *sample, bool pooled,
                struct level_change *change);
/* The same when no more samples are coming for now, so that half a second must do. */
bool levels_flush(struct levels *levels, struct level_change *change);
/* Starts over under new settings, or else under a new load. The first level will be compared with
 * the last one that held, however many changes come between. */
void levels_restart(struct levels *levels, int64_t time_ns, bool by_setting, enum load_kind load,
                    const struct settings *old, const struct settings *now);
/* The level of the last `blocks` blocks that ended by `time_ns`. NAN if there are fewer than two.
 */
double levels_at(const struct levels *levels, int64_t time_ns, size_t blocks);
