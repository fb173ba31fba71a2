#include "engine/model/period.h"

#include <math.h>

#define MIN_COHERENCE 0.55
/* Rayleigh's test: the number of stalls times the coherence squared is about 1 for random times. */
#define MIN_RAYLEIGH 3.8
/* A period is not believed unless there are stalls for most of its turns. */
#define MIN_STALLS_PER_TURN 0.6

/* Each stall as a weight at its middle. Times are shares of the sweep, and weights add up to 1. */
struct pulses {
    int count;
    double at[SWEEP_STALLS_MAX], weight[SWEEP_STALLS_MAX];
};

/* Stalls that are at most `join_ns` apart make one pulse. */
static struct pulses pulses_of(const struct sweep *sweep, double join_ns)
{
    struct pulses pulses = {0};
    double total_us = 0;
    double end_us = -INFINITY;
    for (const struct stall *stall = sweep->stalls; stall < sweep->stalls + sweep->count; stall++) {
        const double length_us = MAX(stall->length_us, 1);
        pulses.count += 1e3 * (stall->at_us - end_us) > join_ns;
        pulses.at[pulses.count - 1] += length_us * (stall->at_us + length_us / 2);
        pulses.weight[pulses.count - 1] += length_us;
        total_us += length_us;
        end_us = stall->at_us + length_us;
    }
    for (int i = 0; i < pulses.count; i++) {
        pulses.at[i] *= 1e3 / pulses.weight[i] / (double)sweep->elapsed_ns;
        pulses.weight[i] /= total_us;
    }
    return pulses;
}

/* 1 if all the weight falls on one point of a circle that the sweep goes round `turns` times. */
static double coherence(const struct pulses *pulses, double turns)
{
    double x = 0;
    double y = 0;
    for (int i = 0; i < pulses->count; i++) {
        x += pulses->weight[i] * cos(2 * M_PI * turns * pulses->at[i]);
        y += pulses->weight[i] * sin(2 * M_PI * turns * pulses->at[i]);
    }
    return hypot(x, y);
}

static double climb(const struct pulses *pulses, double turns, double step)
{
    while (step > 0.001) {
        const double here = coherence(pulses, turns);
        if (coherence(pulses, turns + step) > here)
            turns += step;
        else if (coherence(pulses, turns - step) > here)
            turns -= step;
        else
            step /= 2;
    }
    return turns;
}

/* The fewest turns at which the pulses gather, since they also do at every multiple. Or NAN. */
static double turns_of(const struct pulses *pulses)
{
    enum { STEPS_PER_TURN = 4, FEWEST_TURNS = 3 };
    double squares = 0;
    for (int i = 0; i < pulses->count; i++)
        squares += pulses->weight[i] * pulses->weight[i];
    const double needed = fmax(MIN_COHERENCE, sqrt(MIN_RAYLEIGH * squares));
    for (int step = FEWEST_TURNS * STEPS_PER_TURN;
         step <= STEPS_PER_TURN * pulses->count / MIN_STALLS_PER_TURN; step++) {
        if (coherence(pulses, (double)step / STEPS_PER_TURN) < 0.95 * needed)
            continue;
        const double turns = climb(pulses, (double)step / STEPS_PER_TURN, 0.5 / STEPS_PER_TURN);
        if (turns >= FEWEST_TURNS && coherence(pulses, turns) >= needed)
            return turns;
    }
    return NAN;
}

double period_of_sweep_ns(const struct sweep *sweep)
{
    const struct pulses single = pulses_of(sweep, 0);
    const double period_ns = (double)sweep->elapsed_ns / turns_of(&single);
    if (period_ns > SLICED_PERIOD_MAX_NS)
        return period_ns;
    /* A frame's kernels are cut into time slices, which have a period of their own. */
    const struct pulses joined = pulses_of(sweep, SLICE_MAX_NS);
    const double frame_ns = (double)sweep->elapsed_ns / turns_of(&joined);
    return isnan(frame_ns) ? period_ns : frame_ns;
}
