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
enum { RAMP_BLOCKS = 5, POOLED_BURSTS = 13 };
/* A load's process takes about 0.3 s to start. One that takes longer gives a change of its own. */
#define LOAD_SETTLES_NS (500 * NS_PER_MS)
/* Beside a game, full pace reads up to this much higher than gentle, by taking the game's frames.
 */
#define PACES_DIFFER 0.4
#define BURST_FAR (2 * MIN_CHANGE)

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
    FOR_EACH (const struct sample, sample, samples, count) {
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
static double progress_of(const struct level_block *block, const struct level_change *change)
{
    return log(block->gb_per_s / change->before_gb_per_s) /
           log(change->after_gb_per_s / change->before_gb_per_s);
}

/* Whether the recent blocks are all on the new side, and no longer on their way. */
static bool holds(const struct level_block *recent, size_t count, const struct level_change *change,
                  bool pooled)
{
    double slope = 0;
    for (size_t i = 0; i < count; i++) {
        /* A burst that falls between a game's frames may read twice as high as the others. It is
         * on the new side all the same if it is far from the old level. */
        const bool is_far = !pooled && recent[i].pace == PACE_GENTLE &&
                            fabs(log(recent[i].gb_per_s / change->before_gb_per_s)) > BURST_FAR;
        const double own = progress_of(&recent[i], change);
        const double progress = is_far && own > 0 ? fmax(own, 1) : own;
        if (progress < 0.5)
            return false;
        slope += (i < count / 2 ? -progress : progress) * 2 / (double)count;
    }
    return fabs(slope) < (pooled ? 0.08 : 0.3) && progress_of(recent - 1, change) >= 0.25;
}

/* The change lies in the first block that shows it: the earlier, the more that block has moved.
 * Returns that block. */
static const struct level_block *date_change(const struct level_block *first,
                                             const struct level_block *block,
                                             struct level_change *change)
{
    while (block > first + 1 && progress_of(block - 1, change) >= 0.25)
        block--;
    const double moved = (block->gb_per_s - change->before_gb_per_s) /
                         (change->after_gb_per_s - change->before_gb_per_s);
    change->time_ns =
        block->end_ns - llround(CLAMP(moved, 0, 1) * (double)(block->end_ns - block->start_ns));
    change->uncertainty_ns = MAX(block->start_ns - block[-1].end_ns, 0);
    return block;
}

static struct level_change change_between(const struct levels *levels, double before, double after)
{
    return (struct level_change){.before_gb_per_s = before,
                                 .after_gb_per_s = after,
                                 .noise = levels->noise,
                                 .held_since_ns = levels->held_since_ns,
                                 .load_before = levels->carried.load,
                                 .load_after = levels->load};
}

/* Beside a program whose frames do not fit a burst, single bursts differ by half, and now and then
 * five in a row agree by chance. So a rate that the old level's bursts had too is no new level. */
static bool was_seen_before(const struct levels *levels, const struct level_block *end,
                            const struct level_change *change)
{
    int seen = 0;
    for (const struct level_block *block = levels->blocks; block < end; block++)
        seen += block->pace == PACE_GENTLE && progress_of(block, change) >= 0.75;
    return seen >= 2;
}

/* Returns the block that the change lies in, or NULL if there is none. */
static const struct level_block *find_change(const struct levels *levels, size_t recent_count,
                                             bool pooled, struct level_change *change)
{
    const struct level_block *recent = levels->blocks + levels->count - recent_count;
    const double after = level_of(recent, recent_count);
    for (size_t ramp = 1; ramp <= (pooled ? POOLED_BURSTS + 1 : RAMP_BLOCKS) &&
                          levels->count >= ramp + recent_count + LEVEL_RECENT;
         ramp++) {
        const size_t count = MIN(levels->count - recent_count - ramp, LEVEL_LONGEST);
        const struct level_block *earlier = recent - ramp - count;
        *change = change_between(levels, level_of(earlier, count), after);
        const double size = fabs(log(after / change->before_gb_per_s));
        const double weight = 0.5 / (double)recent_count;
        const double error = sqrt(variance_of(earlier, count, change->before_gb_per_s) *
                                      (1.0 / (double)count + weight) +
                                  variance_of(recent, recent_count, after) * weight);
        if (size < MIN_CHANGE || size < MIN_STANDARD_ERRORS * error ||
            !holds(recent, recent_count, change, pooled))
            continue;
        if (!pooled && was_seen_before(levels, earlier + count, change))
            return NULL;
        const struct level_block *dated = date_change(earlier, recent, change);
        /* A running mean shows a change only some way into its span, which grows from its start. */
        const int64_t pool_ns = pooled ? CLAMP(change->time_ns - levels->restarted_ns, 0,
                                               (recent[1].end_ns - recent->end_ns) * POOLED_BURSTS)
                                       : 0;
        change->time_ns = MAX(change->time_ns - pool_ns / 4, earlier->start_ns);
        change->uncertainty_ns += pool_ns * 3 / 4;
        return dated;
    }
    return NULL;
}

static void keep_last(struct levels *levels, size_t count)
{
    memmove(levels->blocks, levels->blocks + levels->count - count, count * sizeof *levels->blocks);
    levels->count = count;
}

/* A move counts for no more than the smallest change of level, so that real ones add little. */
static void follow_noise(struct levels *levels)
{
    enum { SPAN_BLOCKS = 120 };
    if (levels->count < 2)
        return;
    const struct level_block *last = &levels->blocks[levels->count - 1];
    const double change = fmin(fabs(log(last->gb_per_s / last[-1].gb_per_s)), MIN_CHANGE);
    levels->noise_blocks += levels->noise_blocks < SPAN_BLOCKS;
    levels->noise += (change - levels->noise) / (double)levels->noise_blocks;
}

static void end_block(struct levels *levels)
{
    if (levels->count == LEVEL_BLOCKS)
        keep_last(levels, LEVEL_BLOCKS - 1);
    levels->blocks[levels->count++] = (struct level_block){
        levels->start_ns, levels->end_ns, block_gb_per_s(levels->samples, levels->sample_count),
        levels->samples[0].pace};
    levels->sample_count = 0;
    follow_noise(levels);
}

static bool compare_with_carried(struct levels *levels, size_t recent_count,
                                 struct level_change *change)
{
    const struct level_block *recent = levels->blocks + levels->count - recent_count;
    if (recent->end_ns < levels->settles_ns)
        return false;
    *change = change_between(levels, levels->carried.gb_per_s, level_of(recent, recent_count));
    change->time_ns = levels->restarted_ns;
    change->by_setting = levels->carried.by_setting;
    change->by_load = !change->by_setting;
    change->settings_before = levels->carried.settings;
    change->settings_after = levels->settings;
    levels->carried.gb_per_s = 0;
    keep_last(levels, recent_count);
    return fabs(log(change->after_gb_per_s / change->before_gb_per_s)) >= MIN_CHANGE;
}

static bool look_for_change(struct levels *levels, size_t recent_count, bool pooled,
                            struct level_change *change)
{
    if (levels->count < recent_count)
        return false;
    bool found = false;
    if (levels->carried.gb_per_s > 0) {
        found = compare_with_carried(levels, recent_count, change);
    } else {
        const struct level_block *dated = find_change(levels, recent_count, pooled, change);
        /* If the rate moved only once the pace had, it may have moved with it. */
        found =
            dated && (dated->pace == dated[-1].pace ||
                      fabs(log(change->after_gb_per_s / change->before_gb_per_s)) > PACES_DIFFER);
        if (dated)
            keep_last(levels, recent_count);
    }
    if (found)
        levels->held_since_ns = change->time_ns + 2 * BLOCK_NS;
    return found;
}

bool levels_add(struct levels *levels, int64_t time_ns, const struct sample *sample, bool pooled,
                struct level_change *change)
{
    const bool ends = levels->sample_count == BLOCK_SAMPLES_MAX ||
                      (levels->sample_count && (time_ns / BLOCK_NS != levels->end_ns / BLOCK_NS ||
                                                sample->pace != levels->samples[0].pace));
    bool changed = false;
    if (ends) {
        end_block(levels);
        changed = look_for_change(levels, LEVEL_RECENT, pooled, change);
    }
    if (!sample->bytes)
        return changed;
    if (!levels->sample_count)
        levels->start_ns = MAX(time_ns - sample->elapsed_ns, levels->end_ns);
    levels->samples[levels->sample_count++] = *sample;
    levels->end_ns = time_ns;
    /* The next burst may be a second away, so each is a block at once. */
    if (changed || sample->pace != PACE_GENTLE || sample->direction != DIRECTION_D2D)
        return changed;
    end_block(levels);
    return look_for_change(levels, LEVEL_RECENT, pooled, change);
}

bool levels_flush(struct levels *levels, struct level_change *change)
{
    if (levels->sample_count)
        end_block(levels);
    return look_for_change(levels, LEVEL_RECENT / 2, false, change);
}

void levels_restart(struct levels *levels, int64_t time_ns, bool by_setting, enum load_kind load,
                    const struct settings *old, const struct settings *now)
{
    struct carried carried = levels->carried;
    if (!(carried.gb_per_s > 0))
        carried = (struct carried){fmax(levels_at(levels, NEVER, LEVEL_LONGEST), 0), levels->load,
                                   .settings = *old};
    else if (by_setting && carried.by_setting && levels->count >= 2)
        carried =
            (struct carried){levels_at(levels, NEVER, LEVEL_LONGEST), carried.load, true, *old};
    /* Across a change of both there is nothing to compare, since either may have moved the rate. */
    if ((levels->carried.gb_per_s > 0 && carried.by_setting != by_setting) ||
        (by_setting && load != carried.load))
        carried.gb_per_s = 0;
    if (by_setting && settings_copy_alike(&carried.settings, now))
        carried.gb_per_s = 0;
    carried.by_setting = by_setting;
    *levels =
        (struct levels){.noise = levels->noise,
                        .noise_blocks = levels->noise_blocks,
                        .held_since_ns = time_ns,
                        .load = load,
                        .carried = carried,
                        .settings = *now,
                        .restarted_ns = time_ns,
                        .settles_ns = time_ns + (by_setting ? 0 : LOAD_SETTLES_NS + BLOCK_NS)};
}

double levels_at(const struct levels *levels, int64_t time_ns, size_t blocks)
{
    size_t end = levels->count;
    while (end > 0 && levels->blocks[end - 1].end_ns > time_ns)
        end--;
    const size_t count = MIN(end, blocks);
    return count >= 2 ? level_of(levels->blocks + end - count, count) : (double)NAN;
}
