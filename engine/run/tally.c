#include "engine/run/tally.h"

#include <math.h>
#include <stdlib.h>

/* After a longer gap the pace or the setting was another meanwhile, so a burst counts as a first.
 */
#define BURST_GAP_MAX_NS (3 * NS_PER_S)
#define FIRST_BURST_NS (250 * NS_PER_MS)
/* A usual sample is shorter than twice this. */
#define VOTE_NS (15 * NS_PER_MS)
enum { VOTES_MAX = 32 };

void tally_clear(struct tally *tally)
{
    free(tally->rows);
    *tally = (struct tally){0};
}

static struct tally_row *find_row(struct tally *tally, int gpu, enum experiment experiment,
                                  const struct copy_spec *spec)
{
    for (size_t i = tally->count; i-- > 0;)
        if (tally->rows[i].gpu == gpu && copy_spec_equal(&tally->rows[i].result.spec, spec))
            return &tally->rows[i];
    APPEND(tally->rows, tally->count,
           (struct tally_row){.gpu = gpu, .result = result_unknown(experiment, *spec)});
    return &tally->rows[tally->count - 1];
}

/* D2D's bursts crowd together while the rate moves, so each counts for the time since the last. */
static int64_t stands_for_ns(const struct tally_row *row, const struct event *sample)
{
    if (sample->sample.pace != PACE_GENTLE || sample->sample.direction != DIRECTION_D2D)
        return sample->sample.elapsed_ns;
    const int64_t since_ns = sample->time_ns - row->last_ns;
    return row->elapsed_ns && since_ns > 0 && since_ns <= BURST_GAP_MAX_NS ? since_ns
                                                                           : FIRST_BURST_NS;
}

/* Beside a game D2D's samples are made far longer, so a few stand for most of the time. A lone
 * stall is no such sample, and still counts once. */
static int64_t votes_of(const struct tally_row *row, const struct sample *sample)
{
    return sample->direction == DIRECTION_D2D
               ? CLAMP(MIN(sample->elapsed_ns, row->last_elapsed_ns) / VOTE_NS, 1, VOTES_MAX)
               : 1;
}

void tally_add(struct tally *tally, enum experiment experiment, struct copy_spec spec,
               const struct event *sample, const struct gpu_model *gpu)
{
    spec.direction = sample->sample.direction;
    spec.pace = sample->sample.pace;
    struct tally_row *row = find_row(tally, sample->gpu, experiment, &spec);
    for (int64_t votes = votes_of(row, &sample->sample); votes > 0; votes--)
        decimator_add(&row->rates, sample_gb_per_s(&sample->sample));
    row->last_elapsed_ns = sample->sample.elapsed_ns;
    row->result.samples++;
    row->cpu_cores_sum += sample->sample.cpu_cores;
    tally->changed_count += !row->changed;
    row->changed = true;
    const struct buffers *buffers = &gpu->buffers;
    const int64_t span_ns = stands_for_ns(row, sample);
    row->bytes += sample_gb_per_s(&sample->sample) * (double)span_ns;
    row->elapsed_ns += span_ns;
    row->last_ns = sample->time_ns;
    if (spec.pace == PACE_WATCH) {
        row->result.bytes += sample->sample.bytes;
        row->result.peak_gb_per_s =
            fmax(row->result.peak_gb_per_s, sample_gb_per_s(&sample->sample));
        row->result.estimated |= !telemetry_is_counted(&gpu->telemetry);
    } else if (spec.direction == DIRECTION_D2D) {
        row->result.cached = gpu_d2d_is_cached(gpu, spec.engine, spec.size_bytes);
    } else if (spec.direction != DIRECTION_PEER && buffers->host_bytes) {
        row->result.landed_node = buffers->node;
        row->result.small_pages = buffers->small_pages;
        row->result.setup_ms_per_gib =
            (double)buffers->setup_ns / 1e6 * (double)GIB / (double)buffers->host_bytes;
    }
}

bool tally_take(struct tally *tally, struct event *event)
{
    for (size_t i = 0; tally->changed_count > 0; i++) {
        struct tally_row *row = &tally->rows[i];
        if (!row->changed)
            continue;
        row->changed = false;
        tally->changed_count--;
        const struct spread spread = decimator_spread(&row->rates);
        /* Traffic comes in bursts, so its median is often zero. One of D2D's bursts meets a part of
         * another program's work, and only together do they show all of it. */
        const struct copy_spec *spec = &row->result.spec;
        const bool is_mean = spec->pace == PACE_WATCH ||
                             (spec->pace == PACE_GENTLE && spec->direction == DIRECTION_D2D);
        row->result.gb_per_s = is_mean ? row->bytes / (double)row->elapsed_ns : spread.median;
        row->result.p5 = spread.p5;
        row->result.p95 = spread.p95;
        row->result.cpu_cores = row->cpu_cores_sum / (double)row->result.samples;
        *event = (struct event){.type = EVENT_RESULT, .gpu = row->gpu, .result = row->result};
        return true;
    }
    return false;
}
