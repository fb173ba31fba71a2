/* Judges whether some calls come back steadily enough to mark the steps of a loop. */
#pragma once

#include "engine/trace/loops.h"

/* Calls in the order of time. */
struct marks {
    const struct call **calls;
    size_t count;
};

struct candidate {
    struct marks marks;
    struct loop loop;
    int32_t depth;
    int steps;
    int sites;        /* that keep the same pace */
    double variation; /* the deviation of its steps' times, against their mean */
    uint64_t bytes;
    bool stays_on_gpu; /* such a copy is more likely part of a layer than of a step */
    bool is_branch;    /* it is uneven only because other lines mark some of its steps */
};

/* How many of them began before that time. */
size_t marks_before(struct marks marks, int64_t time_ns);
/* Describes their longest run, and may overwrite the list. False if that is no loop. */
bool candidate_consider(const struct timeline *timeline, struct marks marks,
                        struct candidate *candidate);
bool candidate_is_uneven(const struct candidate *candidate);
