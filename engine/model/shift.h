/* Tells a lasting change in a rate from noise.
 *
 * Samples are averaged into 250 ms blocks. A shift is 4 blocks in a row that all lie on the same
 * side of the recent median, by more than 15% of it and more than 5 times the blocks' mean
 * deviation. */
#pragma once

#include "engine/types/event.h"

enum { SHIFT_MEMORY = 20, SHIFT_RUN = 4 };

/* A zeroed struct is a detector that has seen no samples. */
struct shift_detector {
    struct sample block, slowest; /* the sum of this block's samples so far, and the slowest one */
    int block_samples;
    int64_t block_start_ns;
    double settled[SHIFT_MEMORY];
    size_t settled_count;
    double run[SHIFT_RUN];
    size_t run_count;
    int64_t run_start_ns;
};

struct shift {
    int64_t time_ns; /* when it began; 0 for none */
    double before_gb_per_s, after_gb_per_s;
};

/* Returns true, and fills in `shift`, when this sample confirms a shift. */
bool shift_detect(struct shift_detector *detector, int64_t time_ns, const struct sample *sample,
                  struct shift *shift);
