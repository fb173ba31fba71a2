/* Tells a lasting change in a rate from noise.
 *
 * Samples are averaged into quarter-second blocks. A shift is a run of blocks that all lie on one
 * side of the recent level, by a large share of it and by far more than the blocks usually vary. */
#pragma once

#include "engine/types/event.h"

enum { SHIFT_MEMORY = 20, SHIFT_RUN = 4 };

/* Zeroed memory has seen nothing. */
struct shift_detector {
    struct sample block, slowest; /* the samples of the block so far, added up; the worst of them */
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

/* True, filling in `shift`, when this sample confirms one. */
bool shift_detect(struct shift_detector *detector, int64_t time_ns, const struct sample *sample,
                  struct shift *shift);
