/* The model's log of shifts. A shift is a step in one direction's rate, with its cause. */
#pragma once

#include "engine/model/levels.h"

struct blame {
    enum cause cause;
    struct label clause;    /* to follow "D2D fell 53%": " when python (4312) started" */
    struct process process; /* a pid of 0 for none */
    int64_t marker_ns;      /* the time of the marker that it rests on, or -1 */
    bool likely;            /* nothing points to the cause, except that there is no other */
};

struct shift {
    int32_t gpu;
    enum direction direction;
    struct level_change change;
    int64_t found_ns;
    /* Evidence arrives late, so the size and the cause may change until the shift is settled. */
    bool settled;
    struct blame blame;
    double before_gb_per_s[LIVE_DIRECTION_COUNT]; /* each direction's level before it, or NAN */
};
enum { SHIFT_MAX = 1024 };

struct model;

void shifts_add(struct model *model, int gpu, enum direction direction,
                const struct level_change *change);
/* Takes in the evidence that has come since a GPU's last shifts were found. */
void shifts_revisit(struct model *model, int gpu);

/* The shift that was found `age` places before the newest, or NULL. */
const struct shift *model_shift(const struct model *model, size_t age);
/* The signed change, in percent. */
double shift_percent(const struct shift *shift);
/* An idle machine's rates wander, so a shift without a clear cause must be a fifth or more, and
 * larger still on a restless link. */
bool shift_is_worth_telling(const struct shift *shift);
/* A direction's latest shift, if it is recent and the rate is still where it left it. Else NULL. */
const struct shift *shift_in_force(const struct model *model, int gpu, enum direction direction);
bool shifts_coincide(const struct shift *a, const struct shift *b);
