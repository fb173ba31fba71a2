#include "engine/trace/pauses.h"

/* A pause is longer than a step, and comes at least this many steps after the last such wait. */
enum { STEPS_BETWEEN_MIN = 32 };

void pauses_add(struct pauses *pauses, const struct charges *charges, int64_t step_ns,
                int64_t observed_ns)
{
    FOR_EACH (const struct charge, charge, charges->items, charges->count) {
        if (charge->cause != IDLE_STARVED)
            continue;
        if (charge->time.start_ns != pauses->wait.end_ns) {
            pauses->wait = (struct interval){charge->time.start_ns, charge->time.start_ns};
            pauses->is_rare = (observed_ns - pauses->after_long_ns) / STEPS_BETWEEN_MIN >= step_ns;
        }
        const bool was_long = length_of(pauses->wait) > step_ns;
        pauses->wait.end_ns = charge->time.end_ns;
        pauses->waited_ns += length_of(charge->time);
        if (length_of(pauses->wait) <= step_ns)
            continue;
        pauses->after_long_ns = observed_ns;
        if (pauses->is_rare)
            pauses->paused_ns += length_of(was_long ? charge->time : pauses->wait);
    }
}

int64_t pauses_percent(const struct pauses *pauses)
{
    return (int64_t)(100 * (double)pauses->paused_ns / (double)MAX(pauses->waited_ns, 1));
}
