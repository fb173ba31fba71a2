/* Finds a program's loop from the times of its calls. One call that comes back at a steady pace
 * marks the steps. */
#pragma once

#include "engine/trace/timeline.h"

enum { BRANCHES_MAX = 15 };

struct loop {
    uint32_t path; /* of the call that marks it */
    int32_t site;
    struct interval time; /* from its first mark to its last */
    int64_t shortest_ns;  /* a mark that follows another sooner than this may start no step */
    int64_t longest_ns;   /* a longer time without a mark ends the loop */
    uint32_t branches[BRANCHES_MAX]; /* the paths that mark some of its steps instead */
    size_t branch_count;
    int64_t patience_ns;   /* until it is this old, more branches may turn up */
    bool uploads_in_parts; /* only the first of its calls after a launch is a mark */
    uint32_t launches;     /* those before its first mark, or before the last that was taken */
};

bool loop_is_marked_by(const struct loop *loop, const struct call *call);
/* The same for calls in the order of time, but false for the later parts of a batch. */
bool loop_take_mark(struct loop *loop, const struct call *call);

/* The loop that best explains a stretch. False if it has none. */
bool loop_find(const struct timeline *timeline, struct interval stretch, struct loop *loop);
/* Whether the time from one call of its mark to the next is a step, and no part of a burst. */
bool loop_steps_on(const struct loop *loop, const struct timeline *timeline, struct interval since);
