/* Who kept a direction's copies waiting in a span of time. Shifts, stalls, slow copies and Live's
 * verdict all ask this. */
#pragma once

#include "engine/model/others.h"

struct model;

struct time_span {
    int64_t from_ns, to_ns;
};

struct culprit {
    enum cause cause;         /* none, the built-in load, a process or the host */
    struct process process;   /* a pid of 0 if it is not known which */
    bool unnamed;             /* NVML did not name it, but there is no other */
    enum indicator indicator; /* that shows its work, or INDICATOR_COUNT if none can be read */
    double level, usual;      /* of that indicator, in the span and outside of it */
};

/* `usual` is a span in which the copies were faster, or NULL to compare with an idle machine.
 * `gb_per_s` is the faster rate. */
struct culprit culprit_of(const struct model *model, int gpu, enum direction direction,
                          double gb_per_s, struct time_span slow, const struct time_span *usual);
/* The one that NVML named most in a span, or else the only other program. Its pid may be 0. */
struct culprit program_at_work(const struct model *model, int gpu, struct time_span slow,
                               const struct time_span *usual);
/* "python (4312)", "the game load", "a busy host" or "another program". Empty for no cause. */
struct label culprit_name(const struct model *model, const struct culprit *culprit);
