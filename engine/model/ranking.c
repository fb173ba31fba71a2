#include "engine/model/ranking.h"

#include <math.h>
#include <stdlib.h>

/* Ways are measured one after another, and a rate drifts by this share between them. */
#define DRIFT_SHARE 0.02
/* D2D also moves with the share that other programs take, by up to this much of that share. */
#define OTHERS_DRIFT_SHARE 0.3

static int by_rate(const void *left, const void *right)
{
    const double a = ((const struct ranked *)left)->result->gb_per_s;
    const double b = ((const struct ranked *)right)->result->gb_per_s;
    return (a < b) - (a > b);
}

static int by_rank_and_plainness(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    if (a->rank != b->rank)
        return a->rank - b->rank;
    const int engines = (int)a->result->spec.engine - (int)b->result->spec.engine;
    return engines ? engines : (int)a->result->spec.memory - (int)b->result->spec.memory;
}

/* A median is surer than a single sample, so each side gets a quarter of its range. */
static bool ties(const struct result *faster, const struct result *slower, double drift_share)
{
    const double noise = (faster->p95 - faster->p5 + slower->p95 - slower->p5) / 4;
    return faster->gb_per_s - slower->gb_per_s <= fmax(noise, drift_share * faster->gb_per_s);
}

void ranking_read(struct ranking *ranking, const struct model *model, int gpu,
                  enum experiment experiment, struct copy_spec like)
{
    const bool on_host = spec_touches_host(&like);
    double plain_gb_per_s = NAN;
    ranking->count = 0;
    for (like.engine = 0; like.engine < ENGINE_COUNT; like.engine++) {
        for (like.memory = 0; like.memory < MEMORY_COUNT; like.memory++) {
            const struct result *result = model_result(model, gpu, experiment, &like);
            if (!result || !(result->gb_per_s >= 0))
                continue;
            if (like.engine == ENGINE_DMA && (!on_host || like.memory == MEMORY_PAGEABLE))
                plain_gb_per_s = result->gb_per_s;
            ranking->rows[ranking->count++] = (struct ranked){result};
            if (!on_host)
                break;
        }
    }
    const double others_percent =
        on_host || !ranking->count
            ? 0
            : others_mean(&model->gpus[gpu]->others, INDICATOR_GPU_PERCENT, 0, NEVER);
    const double drift_share = fmax(DRIFT_SHARE, OTHERS_DRIFT_SHARE * others_percent / 100);
    struct ranked *rows = ranking->rows;
    qsort(rows, (size_t)ranking->count, sizeof *rows, by_rate);
    for (int i = 0, leader = 0; i < ranking->count; i++) {
        /* A new rank begins only at a gap, or two ways of one speed could get different ranks. */
        if (i > 0 && !ties(rows[i - 1].result, rows[i].result, drift_share))
            leader = i;
        rows[i].rank = leader + 1;
        rows[i].tied = rows[leader].tied = leader != i;
        rows[i].ratio = rows[i].result->gb_per_s / plain_gb_per_s;
    }
    qsort(rows, (size_t)ranking->count, sizeof *rows, by_rank_and_plainness);
}

const struct ranked *ranking_find(struct ranking *ranking, const struct model *model,
                                  const struct gpu_result *row)
{
    const enum experiment experiment = row->result.experiment;
    if (experiment != EXPERIMENT_LIVE && experiment != EXPERIMENT_RANKING)
        return NULL;
    ranking_read(ranking, model, row->gpu, experiment, row->result.spec);
    for (int i = 0; i < ranking->count && ranking->count > 1; i++)
        if (ranking->rows[i].result == &row->result)
            return &ranking->rows[i];
    return NULL;
}

struct label way_name(const struct copy_spec *spec)
{
    const char *engine = NAME_OF(copy_engines, spec->engine);
    if (!spec_touches_host(spec))
        return label("%s", engine);
    return label("%s%s%s", NAME_OF(memory_kinds, spec->memory),
                 spec->engine == ENGINE_DMA ? "" : ", ", spec->engine == ENGINE_DMA ? "" : engine);
}

struct label way_calls(const struct copy_spec *spec)
{
    const char *copy = engine_traits[spec->engine].call;
    return spec_touches_host(spec) ? label("%s, %s", memory_traits[spec->memory].call, copy)
                                   : label("%s", copy);
}
