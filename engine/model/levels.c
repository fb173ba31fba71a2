#include "engine/model/levels.h"

#include "engine/base/stats.h"

#include <math.h>
#include <string.h>

#define BLOCK_NS (250 * NS_PER_MS)
/* Changes are logarithms of ratios, so that a fall and the rise back are equally large. This is a
 * fall of 15%. Rates on an idle machine drift by up to 10% within seconds. */
#define MIN_CHANGE 0.165
#define MIN_STANDARD_ERRORS 6.0
/* The most blocks that the way from one level to the next may take. */
enum { RAMP_BLOCKS = 5, POOLED_RAMP_BLOCKS = 14 };

/* The rate of the samples together, without lone stalls. If more than a quarter of the samples
 * stall, the stalls are the load and stay in. */
static double block_gb_per_s(const struct sample *samples, size_t count)
{
    double rates[BLOCK_SAMPLES_MAX];
    double times_ns[BLOCK_SAMPLES_MAX];
    for (size_t i = 0; i < count; i++) {
        rates[i] = sample_gb_per_s(&samples[i]);
        times_ns[i] = (double)samples[i].elapsed_ns;
    }
    const double usual_gb_per_s = stats_median(rates, count);
    const double usual_ns = stats_median(times_ns, count);
    double bytes[2] = {0};
    double elapsed_ns[2] = {0};
    size_t stalls = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        const bool stalled = (double)sample->elapsed_ns > 2 * usual_ns &&
                             sample_gb_per_s(sample) < usual_gb_per_s / 2;
        bytes[stalled] += (double)sample->bytes;
        elapsed_ns[stalled] += (double)sample->elapsed_ns;
        stalls += stalled;
    }
    return stalls <= MAX(count / 4, 1) ? bytes[0] / elapsed_ns[0]
                                       : (bytes[0] + bytes[1]) / (elapsed_ns[0] + elapsed_ns[1]);
}

static double level_of(const struct level_block *blocks, size_t count)
{
    double rates[LEVEL_BLOCKS];
    for (size_t i = 0; i < count; i++)
        rates[i] = blocks[i].gb_per_s;
    return stats_median(rates, count);
}

/* The variance of the blocks around their level, without the worst eighth of them. */
static double variance_of(const struct level_block *blocks, size_t count, double level)
{
    double squares[LEVEL_BLOCKS];
    for (size_t i = 0; i < count; i++)
        squares[i] = pow(log(blocks[i].gb_per_s / level), 2);
    stats_sort(squares, count);
    const size_t kept = count - count / 8;
    double sum = 0;
    for (size_t i = 0; i < kept; i++)
        sum += squares[i];
    return sum / (double)(kept - 1);
}

/* How far a block has come from the level before, at 0, to the level after, at 1. */
static double progress_of(const struct level_block *block, const struct step *step)
{
    return log(block->gb_per_s / step->before_gb_per_s) /
           log(step->after_gb_per_s / step->before_gb_per_s);
}

/* Whether the recent blocks are all on the new side, and no longer on their way. */
static bool holds(const struct level_block *recent, const struct step *step, bool pooled)
{
    double slope = 0;
    for (int i = 0; i < LEVEL_RECENT; i++) {
        const double progress = progress_of(&recent[i], step);
        if (progress < 0.5)
            return false;
        slope += (i < LEVEL_RECENT / 2 ? -progress : progress) * 2 / LEVEL_RECENT;
    }
    return fabs(slope) < (pooled ? 0.08 : 0.3) && progress_of(recent - 1, step) >= 0.25;
}

/* The step lies in the first block that shows it: the earlier, the more that block has moved.
 * Returns that block. */
static const struct level_block *date_step(const struct level_block *first,
                                           const struct level_block *block, struct step *step)
{
    while (block > first + 1 && progress_of(block - 1, step) >= 0.25)
        block--;
    const double moved =
        (block->gb_per_s - step->before_gb_per_s) / (step->after_gb_per_s - step->before_gb_per_s);
    step->time_ns =
        block->end_ns - llround(CLAMP(moved, 0, 1) * (double)(block->end_ns - block->start_ns));
    step->doubt_ns = MAX(block->start_ns - block[-1].end_ns, 0);
    return block;
}

/* The block that ends the last full second at the level before the step. Where the rate was too
 * restless to have one, it is the last block that was near that level. */
static const struct level_block *last_held(const struct level_block *first,
                                           const struct level_block *recent,
                                           const struct step *step)
{
    const struct level_block *held = NULL;
    const struct level_block *near = first;
    int run = 0;
    for (const struct level_block *block = first; block < recent; block++) {
        const double progress = progress_of(block, step);
        run = fabs(progress) < 0.25 ? run + 1 : 0;
        held = run >= LEVEL_RECENT ? block : held;
        near = progress < 0.25 ? block : near;
    }
    return held ? held : near;
}

/* The first block, from the one that the step lies in, that has reached the level after it. */
static const struct level_block *first_held(const struct level_block *block,
                                            const struct level_block *recent,
                                            const struct step *step)
{
    while (block < recent + LEVEL_RECENT - 1 && progress_of(block, step) < 0.75)
        block++;
    return block;
}

/* How far back the running mean reached at some time. */
static int64_t pool_span_ns(const struct levels *levels, int64_t time_ns)
{
    const struct level_block *last = &levels->blocks[levels->count - 1];
    const int64_t full_ns =
        (last->end_ns - last[-LEVEL_RECENT].end_ns) / LEVEL_RECENT * POOLED_BURSTS;
    return time_ns < levels->pool_began_ns ? full_ns
                                           : MIN(full_ns, time_ns - levels->pool_began_ns);
}

static bool find_step(const struct levels *levels, bool pooled, struct step *step)
{
    const struct level_block *recent = levels->blocks + levels->count - LEVEL_RECENT;
    const double after = level_of(recent, LEVEL_RECENT);
    for (size_t ramp = 1; ramp <= (pooled ? POOLED_RAMP_BLOCKS : RAMP_BLOCKS) &&
                          levels->count >= ramp + 2 * (size_t)LEVEL_RECENT;
         ramp++) {
        const size_t count = MIN(levels->count - LEVEL_RECENT - ramp, LEVEL_LONGEST);
        const struct level_block *earlier = recent - ramp - count;
        *step = (struct step){.before_gb_per_s = level_of(earlier, count),
                              .after_gb_per_s = after,
                              .unrest = levels->unrest};
        const double change = fabs(log(after / step->before_gb_per_s));
        const double error = sqrt(variance_of(earlier, count, step->before_gb_per_s) *
                                      (1.0 / (double)count + 0.5 / LEVEL_RECENT) +
                                  variance_of(recent, LEVEL_RECENT, after) * 0.5 / LEVEL_RECENT);
        if (change >= MIN_CHANGE && change >= MIN_STANDARD_ERRORS * error &&
            holds(recent, step, pooled)) {
            const struct level_block *dated = date_step(earlier, recent, step);
            /* A running mean shows a change only some way into its span. */
            const int64_t pool_ns = pooled ? pool_span_ns(levels, step->time_ns) : 0;
            step->time_ns = MAX(step->time_ns - pool_ns / 4, earlier->start_ns);
            step->doubt_ns += pool_ns * 3 / 4;
            const struct level_block *slow = after < step->before_gb_per_s
                                                 ? first_held(dated, recent, step)
                                                 : last_held(earlier, recent, step);
            step->slow_ns = (slow->start_ns + slow->end_ns) / 2;
            step->slow_ns -= pooled ? pool_span_ns(levels, step->slow_ns) / 2 : 0;
            return true;
        }
    }
    return false;
}

static void keep_last(struct levels *levels, size_t count)
{
    memmove(levels->blocks, levels->blocks + levels->count - count, count * sizeof *levels->blocks);
    levels->count = count;
}

/* A change counts for no more than the smallest step, so that real steps add little. */
static void follow_unrest(struct levels *levels)
{
    enum { SPAN_BLOCKS = 120 };
    if (levels->count < 2)
        return;
    const struct level_block *last = &levels->blocks[levels->count - 1];
    const double change = fmin(fabs(log(last->gb_per_s / last[-1].gb_per_s)), MIN_CHANGE);
    levels->unrest_blocks += levels->unrest_blocks < SPAN_BLOCKS;
    levels->unrest += (change - levels->unrest) / (double)levels->unrest_blocks;
}

static bool end_block(struct levels *levels, bool pooled, struct step *step)
{
    if (levels->count == LEVEL_BLOCKS)
        keep_last(levels, LEVEL_BLOCKS - 1);
    levels->blocks[levels->count++] = (struct level_block){
        levels->start_ns, levels->end_ns, block_gb_per_s(levels->samples, levels->sample_count)};
    levels->sample_count = 0;
    follow_unrest(levels);
    if (levels->count < LEVEL_RECENT)
        return false;
    if (levels->carried_gb_per_s > 0) {
        *step = (struct step){levels->restarted_ns, 0, levels->carried_gb_per_s,
                              level_of(levels->blocks, levels->count), true};
        levels->carried_gb_per_s = 0;
        return fabs(log(step->after_gb_per_s / step->before_gb_per_s)) >= MIN_CHANGE;
    }
    if (!find_step(levels, pooled, step))
        return false;
    keep_last(levels, LEVEL_RECENT);
    return true;
}

bool levels_add(struct levels *levels, int64_t time_ns, const struct sample *sample, bool pooled,
                struct step *step)
{
    const bool ends = levels->sample_count == BLOCK_SAMPLES_MAX ||
                      (levels->sample_count && time_ns / BLOCK_NS != levels->end_ns / BLOCK_NS);
    const bool stepped = ends && end_block(levels, pooled, step);
    if (!sample->bytes)
        return stepped;
    if (!levels->sample_count)
        levels->start_ns = MAX(time_ns - sample->elapsed_ns, levels->end_ns);
    levels->samples[levels->sample_count++] = *sample;
    levels->end_ns = time_ns;
    return stepped;
}

void levels_restart(struct levels *levels, int64_t time_ns)
{
    const double level = levels_at(levels, NEVER, LEVEL_LONGEST);
    *levels =
        (struct levels){.carried_gb_per_s = isnan(level) ? 0 : level, .restarted_ns = time_ns};
}

double levels_at(const struct levels *levels, int64_t time_ns, size_t blocks)
{
    size_t end = levels->count;
    while (end > 0 && levels->blocks[end - 1].end_ns > time_ns)
        end--;
    const size_t count = MIN(end, blocks);
    return count >= 2 ? level_of(levels->blocks + end - count, count) : (double)NAN;
}
