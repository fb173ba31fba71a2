#include "engine/model/shift.h"

#include "engine/base/stats.h"

#include <math.h>
#include <string.h>

#define BLOCK_NS (250 * NS_PER_MS)
/* Idle machines drift by a few percent within seconds; real load costs far more. */
#define MIN_SHIFT 0.15
#define MIN_DEVIATIONS 5.0
enum { MIN_SETTLED = 4, TRIM_MIN_SAMPLES = 4 };

static void settle(struct shift_detector *detector, double gb_per_s)
{
    detector->settled[detector->settled_count++ % SHIFT_MEMORY] = gb_per_s;
}

/* The recent level, and how far from it a block has to be. */
static double level_of(const struct shift_detector *detector, double *margin)
{
    double values[SHIFT_MEMORY];
    const size_t count = MIN(detector->settled_count, SHIFT_MEMORY);
    memcpy(values, detector->settled, sizeof values);
    const double level = stats_median(values, count);
    /* The mean, since a median deviation is blind to stalls that hit fewer than half the blocks. */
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

/* A lasting fall is in every sample and a stall in only one, so a fall has to show without the
 * slowest. */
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
    /* The first block of the run holds some of the old rate. */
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
    /* The second limit keeps the sum of a made-up recording's times from overflowing. */
    if (time_ns - detector->block_start_ns < BLOCK_NS && block->elapsed_ns < NEVER)
        return false;
    const bool shifted = take_block(detector, shift);
    *block = (struct sample){0};
    detector->block_samples = 0;
    detector->block_start_ns = time_ns;
    return shifted;
}
