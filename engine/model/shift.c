#include "engine/model/shift.h"

#include "engine/base/stats.h"

#include <math.h>
#include <string.h>

#define BLOCK_NS (250 * NS_PER_MS)
/* A shift must be at least this share of the level. Rates on an idle machine drift by a few percent
 * within seconds, and real load costs far more. */
#define MIN_SHIFT 0.15
#define MIN_DEVIATIONS 5.0
enum { MIN_SETTLED = 4, TRIM_MIN_SAMPLES = 4 };

static void settle(struct shift_detector *detector, double gb_per_s)
{
    detector->settled[detector->settled_count++ % SHIFT_MEMORY] = gb_per_s;
}

/* Returns the median rate of the recent blocks. `margin` receives how far from it a block must lie
 * to count towards a shift. */
static double level_of(const struct shift_detector *detector, double *margin)
{
    double values[SHIFT_MEMORY];
    const size_t count = MIN(detector->settled_count, SHIFT_MEMORY);
    memcpy(values, detector->settled, sizeof values);
    const double level = stats_median(values, count);
    /* This is the mean deviation, since a median would miss stalls that hit under half the
     * blocks. */
    double deviation = 0;
    for (size_t i = 0; i < count; i++)
        deviation += fabs(values[i] - level) / (double)count;
    *margin = fmax(MIN_SHIFT * level, MIN_DEVIATIONS * deviation);
    return level;
}

static void end_run(struct shift_detector *detector)
{
    for (size_t i = 0; i < detector->run_count; i++)
        settle(detector, detector->run[i]);
    detector->run_count = 0;
}

/* The block's rate without its slowest sample. Falls are judged by this, because a lasting fall
 * shows in every sample and a stall in only one. */
static double trimmed_gb_per_s(const struct shift_detector *detector)
{
    struct sample rest = detector->block;
    if (detector->block_samples >= TRIM_MIN_SAMPLES) {
        rest.bytes -= detector->slowest.bytes;
        rest.elapsed_ns -= detector->slowest.elapsed_ns;
    }
    return sample_gb_per_s(&rest);
}

static bool take_block(struct shift_detector *detector, struct shift *shift)
{
    double margin = 0;
    const double level = level_of(detector, &margin);
    const double gb_per_s = sample_gb_per_s(&detector->block);
    const bool apart = detector->settled_count >= MIN_SETTLED &&
                       fmax(gb_per_s - level, level - trimmed_gb_per_s(detector)) > margin;
    if (!apart || (detector->run_count > 0 && (detector->run[0] > level) != (gb_per_s > level)))
        end_run(detector);
    if (!apart) {
        settle(detector, gb_per_s);
        return false;
    }
    if (detector->run_count == 0)
        detector->run_start_ns = detector->block_start_ns;
    detector->run[detector->run_count++] = gb_per_s;
    if (detector->run_count < SHIFT_RUN)
        return false;
    /* The run's first block is left out of the new rate, since part of it came before the shift. */
    *shift = (struct shift){detector->run_start_ns, level,
                            stats_median(detector->run + 1, SHIFT_RUN - 1)};
    detector->run[0] = shift->after_gb_per_s;
    detector->settled_count = 0;
    end_run(detector);
    return true;
}

bool shift_detect(struct shift_detector *detector, int64_t time_ns, const struct sample *sample,
                  struct shift *shift)
{
    if (detector->block_start_ns == 0)
        detector->block_start_ns = time_ns;
    struct sample *block = &detector->block;
    block->bytes += sample->bytes;
    block->elapsed_ns += sample->elapsed_ns;
    if (detector->block_samples++ == 0 ||
        sample_gb_per_s(sample) < sample_gb_per_s(&detector->slowest))
        detector->slowest = *sample;
    /* A block also ends if its summed time reaches NEVER, so that absurd times in a recording
     * cannot overflow the sum. */
    if (time_ns - detector->block_start_ns < BLOCK_NS && block->elapsed_ns < NEVER)
        return false;
    const bool shifted = take_block(detector, shift);
    *block = (struct sample){0};
    detector->block_samples = 0;
    detector->block_start_ns = time_ns;
    return shifted;
}
