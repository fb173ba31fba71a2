/* A kernel and a copy of its result to the host: alone, in sequence, and split over streams. */
#pragma once

#include "engine/measure/task.h"

enum { OVERLAP_REPEATS = 11, OVERLAP_CALIBRATIONS = 3 };

struct overlap_meter {
    uint32_t rounds; /* the kernel's work */
    int calibrations;
    int runs;
    struct overlap results[OVERLAP_ROW_COUNT][OVERLAP_REPEATS];
};

void overlap_begin(struct overlap_meter *meter);
int64_t overlap_step(struct overlap_meter *meter, struct task *task);
