/* Puts each moment in which the GPU ran nothing down to one cause. docs/trace.md has the rules. */
#pragma once

#include "engine/trace/timeline.h"

/* What its record adds to a launch. On H100 machines one of PyTorch's took from 1 to 7 µs longer.
 */
#define RECORD_COST_NS (4 * NS_PER_US)

struct charge {
    struct interval time;
    int32_t site;  /* NO_SITE if no call is to blame */
    int32_t place; /* then where the CPU was, if that is known */
    enum idle_cause cause;
    bool is_deputys;   /* without bwscope there would be no such time */
    bool follows_wait; /* it is the CPU's work, and would be the wait's had that been longer */
    int32_t wait_site;
};

struct charges {
    struct charge *items; /* in the order of time, and without overlap */
    size_t count;
};

/* What carries over from one stretch to the next. */
struct idle_state {
    /* The last wait, and how much of the CPU's work since could have been done during it. */
    int32_t wait_site;
    int64_t wait_left_ns;
    bool wait_was_small;
    int64_t waited_until_ns; /* the end of the last call that could wait, however short it was */
    /* Gives the site whose copy a sample's instruction is part of, or NO_SITE. */
    int32_t (*site_at)(const void *context, struct instruction instruction);
    const void *context;
};

/* `observed` is in order. The caller frees the result. */
struct charges idle_charge(const struct timeline *timeline, const struct interval *observed,
                           size_t count, struct idle_state *state);
/* The sample that best tells what the feeding thread was doing at a time, or NULL. It writes when
 * another one takes over. */
const struct stack_sample *idle_sample_at(const struct timeline *timeline, int64_t time_ns,
                                          int64_t *until_ns);
