/* Tells a loop's rare pauses for data, as at the start of an epoch, from a loader that sets its
 * pace. Such a loader is waited for at least once in each round of its workers. */
#pragma once

#include "engine/trace/idle.h"

/* Zeroed memory has seen no wait. */
struct pauses {
    struct interval wait; /* the latest, which may still go on */
    bool is_rare;
    int64_t after_long_ns; /* the phase's observed time when the last long wait was seen */
    int64_t waited_ns, paused_ns;
};

/* `observed_ns` is the phase's so far. */
void pauses_add(struct pauses *pauses, const struct charges *charges, int64_t step_ns,
                int64_t observed_ns);
/* The part of all waits for data that were pauses. */
int64_t pauses_percent(const struct pauses *pauses);
