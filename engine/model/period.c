#include "engine/model/period.h"

#include "engine/base/stats.h"

#include <math.h>

/* For random times, the number of stalls times the coherence squared is about 1 (Rayleigh's test).
 * It must be far more, except that no real frames are steadier than the highest coherence here. */
#define MIN_RAYLEIGH 8.0
#define COHERENCE_LOW 0.55
#define COHERENCE_HIGH 0.88
/* A stall under this share of the long ones is not a whole time slice. */
#define SHORT_SHARE 0.6
/* Frames that are cut into time slices take at least this share of the time. */
#define MIN_SLICED_SHARE 0.1
/* A period is not believed unless most of its turns have a stall. */
#define MIN_STALLED_TURNS 0.7
enum { FEWEST_TURNS = 4 };

/* Each stall as a weight at its middle. Times are shares of the sweep, and weights add up to 1. */
struct pulses {
    int count;
    double at[SWEEP_STALLS_MAX], weight[SWEEP_STALLS_MAX];
};

struct stall_lengths stall_lengths_of(const struct sweep *sweep)
{
    double each_ns[SWEEP_STALLS_MAX];
    struct stall_lengths lengths = {0};
    for (int i = 0; i < sweep->count; i++) {
        each_ns[i] = 1e3 * sweep->stalls[i].length_us;
        lengths.total_ns += each_ns[i];
        lengths.worst_ns = fmax(lengths.worst_ns, each_ns[i]);
    }
    stats_sort(each_ns, (size_t)sweep->count);
    double shorter_ns = 0;
    for (int i = 0; i < sweep->count && shorter_ns < lengths.total_ns / 2; i++)
        shorter_ns += lengths.median_ns = each_ns[i];
    for (int i = 0; i < sweep->count; i++)
        lengths.whole += each_ns[i] >= SHORT_SHARE * lengths.median_ns;
    return lengths;
}

static struct pulses time_lost(const struct sweep *sweep, double shortest_ns)
{
    struct pulses pulses = {0};
    double total_us = 0;
    for (int i = 0; i < sweep->count; i++) {
        const struct stall *stall = &sweep->stalls[i];
        if (1e3 * stall->length_us < shortest_ns)
            continue;
        pulses.at[pulses.count] =
            1e3 * (stall->at_us + stall->length_us / 2.0) / (double)sweep->elapsed_ns;
        total_us += pulses.weight[pulses.count++] = MAX(stall->length_us, 1);
    }
    for (int i = 0; i < pulses.count; i++)
        pulses.weight[i] /= total_us;
    return pulses;
}

/* The moments at which the other program ran out of work: it ended its time slice early, or did not
 * take the next one. */
static struct pulses ends_of_work(const struct sweep *sweep)
{
    struct pulses pulses = {0};
    int32_t longest_us = 0;
    for (int i = 0; i < sweep->count; i++)
        longest_us = MAX(longest_us, sweep->stalls[i].length_us);
    for (int i = 0; i + 1 < sweep->count; i++) {
        const struct stall *stall = &sweep->stalls[i];
        const double end_ns = 1e3 * ((double)stall->at_us + stall->length_us);
        if (stall->length_us < SHORT_SHARE * longest_us ||
            1e3 * stall[1].at_us - end_ns > SLICE_MAX_NS)
            pulses.at[pulses.count++] = end_ns / (double)sweep->elapsed_ns;
    }
    for (int i = 0; i < pulses.count; i++)
        pulses.weight[i] = 1.0 / pulses.count;
    return pulses;
}

/* 1 if all the weight falls on one point of a circle that the sweep goes round `turns` times. */
static double coherence(const struct pulses *pulses, double turns)
{
    double x = 0;
    double y = 0;
    for (int i = 0; i < pulses->count; i++) {
        x += pulses->weight[i] * cos(2 * acos(-1) * turns * pulses->at[i]);
        y += pulses->weight[i] * sin(2 * acos(-1) * turns * pulses->at[i]);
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

static int stalled_turns(const struct pulses *pulses, double turns)
{
    int count = 0;
    double last = -INFINITY;
    for (int i = 0; i < pulses->count; i++) {
        if ((pulses->at[i] - last) * turns > 0.6) {
            last = pulses->at[i];
            count++;
        }
    }
    return count;
}

/* The fewest turns at which the pulses gather, since they also do at every multiple. Or NAN. */
static double turns_of(const struct pulses *pulses)
{
    enum { STEPS_PER_TURN = 4 };
    double squares = 0;
    for (int i = 0; i < pulses->count; i++)
        squares += pulses->weight[i] * pulses->weight[i];
    const double needed = CLAMP(sqrt(MIN_RAYLEIGH * squares), COHERENCE_LOW, COHERENCE_HIGH);
    if (pulses->count < FEWEST_TURNS)
        return NAN;
    for (int step = (FEWEST_TURNS - 1) * STEPS_PER_TURN;
         step <= STEPS_PER_TURN * pulses->count / MIN_STALLED_TURNS; step++) {
        if (coherence(pulses, (double)step / STEPS_PER_TURN) < 0.95 * needed)
            continue;
        const double turns = climb(pulses, (double)step / STEPS_PER_TURN, 0.5 / STEPS_PER_TURN);
        if (coherence(pulses, turns) < needed ||
            stalled_turns(pulses, turns) < fmax(FEWEST_TURNS, MIN_STALLED_TURNS * turns))
            continue;
        /* Two stalls on nearly opposite sides of a frame gather better at twice its frequency. */
        const bool doubled =
            coherence(pulses, turns / 2) >= fmax(0.55 * needed, sqrt(0.7 * MIN_RAYLEIGH * squares));
        return doubled && turns >= 2 * FEWEST_TURNS ? turns / 2 : turns;
    }
    return NAN;
}

double period_of_sweep_ns(const struct sweep *sweep)
{
    const struct stall_lengths lengths = stall_lengths_of(sweep);
    const double long_ns = SHORT_SHARE * lengths.median_ns;
    const bool heavy = lengths.total_ns >= MIN_SLICED_SHARE * (double)sweep->elapsed_ns;
    const struct pulses all = time_lost(sweep, 0);
    double turns = turns_of(&all);
    /* A program that misses frames still stalls us only at the ends of our time slices. Its stalls
     * then line up at a period so short that most turns have no long one. */
    if (lengths.total_ns / turns < long_ns)
        turns = NAN;
    /* A frame's short stall comes a time slice before its long one. At 144 Hz that is across the
     * circle from it, where the two partly cancel. */
    if (isnan(turns) && heavy) {
        const struct pulses long_ones = time_lost(sweep, long_ns);
        turns = turns_of(&long_ones);
    }
    const double period_ns = (double)sweep->elapsed_ns / turns;
    if (period_ns > SLICED_PERIOD_MAX_NS || !heavy)
        return period_ns;
    /* A frame's kernels are cut into time slices, which have a period of their own. */
    const struct pulses ends = ends_of_work(sweep);
    const double frame_ns = (double)sweep->elapsed_ns / turns_of(&ends);
    return frame_ns > SLICED_PERIOD_MAX_NS ? frame_ns : period_ns;
}
