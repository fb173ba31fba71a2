/* A burst of D2D copies that reads true beside a program that works in frames or time slices.
 *
 * A fixed amount of work would end just after one of that program's turns, and so hold one wait too
 * many or too few. A burst instead copies until a fixed span of time is up, a whole number of
 * frames at any usual rate, and counts what was done within it. The wait for its first turn counts
 * too. It is cut into pieces with a timestamp after each, which also shows how long it waited. */
#pragma once

#include "engine/measure/task.h"

#define BURST_FRAME_NS (NS_PER_S / 60)

struct burst {
    struct sample sample;
    int64_t own_ns;     /* for how long it had the GPU, with what ran on after the span */
    double ns_per_byte; /* with the GPU to itself */
};

/* Stream 0 must be idle, and is so again afterwards. It copies on for `uncounted_ns` after the
 * span. `ns_per_byte` is a guess. */
struct burst burst_take(struct task *task, int64_t span_ns, int64_t uncounted_ns,
                        double ns_per_byte);
