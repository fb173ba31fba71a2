/* Every figure of both sides goes into one list, sorted so that like figures lie together: by kind
 * of copy, then by size, then by side. */
#include "engine/compare/compare.h"

#include "engine/compare/differences.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct term measure_terms[MEASURE_COUNT] = {
    [MEASURE_RATE] = {"rate", NULL},  [MEASURE_P50] = {"p50", NULL},
    [MEASURE_P99] = {"p99", NULL},    [MEASURE_P999] = {"p99.9", NULL},
    [MEASURE_HOST] = {"triad", NULL},
};
const struct vocabulary measures = VOCABULARY(measure_terms);

static const struct term change_terms[CHANGE_COUNT] = {
    [CHANGE_NOISE] = {"noise", "within noise"},
    [CHANGE_FASTER] = {"faster", "faster"},
    [CHANGE_TOLERATED] = {"tolerated", "slower, within tolerance"},
    [CHANGE_SLOWER] = {"slower", "SLOWER"},
    [CHANGE_UNJUDGED] = {"unjudged", "too few copies to tell"},
};
const struct vocabulary changes = VOCABULARY(change_terms);

/* The least noise that is assumed: how far a figure moves from run to run on an unchanged machine.
 * The spread within one run does not show that, and pasted output has no spread at all. */
static const double min_noise_percent[MEASURE_COUNT] = {
    [MEASURE_RATE] = 1,   [MEASURE_P50] = 10, [MEASURE_P99] = 50,
    [MEASURE_P999] = 100, [MEASURE_HOST] = 5,
};
#define UNKNOWN_SPREAD_PERCENT 2.0
/* Repeats of a rate that differ by more than this show a change, and must not hide it as noise. */
#define REPEAT_NOISE_MAX_PERCENT 25.0
/* A few samples understate the spread, so it is multiplied by 1 + FEW_SAMPLES / samples. */
#define FEW_SAMPLES 5.0
/* A percentile is not judged if fewer copies than this lie beyond it, since it is mostly chance. */
#define TAIL_COPIES_MIN 10

enum { KIND_FIELDS = 13 };

struct figure {
    int32_t kind[KIND_FIELDS]; /* all that must be equal for two to be alike, but the size */
    int side;
    enum measure measure;
    int32_t gpu;
    struct copy_spec spec;
    double value, noise_percent;
};

struct figures {
    struct figure *items;
    size_t count;
};

/* The side that figures are being collected from. */
struct origin {
    int side;
    const int32_t *like; /* maps B's GPU numbers to A's; NULL when the side is A */
};

static int32_t number_in_a(const struct origin *origin, int32_t gpu)
{
    if (!origin->like || gpu < 0 || gpu >= GPU_MAX)
        return gpu;
    return origin->like[gpu] >= 0 ? origin->like[gpu] : GPU_MAX + gpu;
}

static void add(struct figures *figures, const struct origin *origin, struct figure figure)
{
    if (!isfinite(figure.value) || figure.value < 0)
        return;
    const struct copy_spec *spec = &figure.spec;
    const bool on_host = spec_touches_host(spec);
    figure.side = origin->side;
    figure.gpu = number_in_a(origin, figure.gpu);
    const int32_t kind[KIND_FIELDS] = {
        figure.measure == MEASURE_HOST,
        figure.gpu,
        (int32_t)figure.measure,
        spec->together,
        spec->both_ways,
        on_host ? (int32_t)spec->memory : 0,
        (int32_t)spec->engine,
        on_host ? -spec->node : -NODE_NEAR,
        (int32_t)spec->direction,
        number_in_a(origin, spec->peer),
        2 * spec->waited + spec->hot,
        (int32_t)spec->pace,
        (int32_t)spec->load,
    };
    memcpy(figure.kind, kind, sizeof kind);
    APPEND(figures->items, figures->count, figure);
}

static void collect_latency(struct figures *figures, const struct origin *origin, int32_t gpu,
                            const struct latency *latency)
{
    const struct {
        enum measure measure;
        double value_ns, beyond;
    } tails[] = {
        {MEASURE_P50, latency->p50_ns, 0.5},
        {MEASURE_P99, latency->p99_ns, 0.01},
        {MEASURE_P999, latency->p999_ns, 0.001},
    };
    for (size_t i = 0; i < COUNT_OF(tails) && latency->copies > 0; i++) {
        const bool enough = (double)latency->copies * tails[i].beyond >= TAIL_COPIES_MIN;
        add(figures, origin,
            (struct figure){.measure = tails[i].measure,
                            .gpu = gpu,
                            .spec = latency->spec,
                            .value = tails[i].value_ns,
                            .noise_percent = enough ? 0 : (double)INFINITY});
    }
}

static void collect(struct figures *figures, const struct origin *origin, const struct model *model)
{
    for (size_t i = 0; i < model->result_count; i++) {
        const struct result *result = &model->results[i].result;
        const double doubt = result->samples ? 1 + FEW_SAMPLES / (double)result->samples : 1;
        const double spread = doubt * 50 * (result->p95 - result->p5) / result->gb_per_s;
        add(figures, origin,
            (struct figure){.gpu = model->results[i].gpu,
                            .spec = result->spec,
                            .value = result->gb_per_s,
                            .noise_percent = isfinite(spread) ? spread : UNKNOWN_SPREAD_PERCENT});
    }
    FOR_EACH_BIT (gpu, model->gpu_set)
        for (int direction = 0; direction < LIVE_DIRECTION_COUNT; direction++)
            collect_latency(figures, origin, gpu, &model->gpus[gpu]->latency[direction]);
    add(figures, origin,
        (struct figure){.measure = MEASURE_HOST,
                        .gpu = -1,
                        .spec = {.node = NODE_NEAR, .peer = -1},
                        .value = model_host_gb_per_s(model, NODE_UNKNOWN)});
}

/* An unknown size is a large one, and sorts last. */
static uint64_t size_rank(const struct figure *figure)
{
    return figure->spec.size_bytes ? figure->spec.size_bytes : UINT64_MAX;
}

static int by_likeness(const void *left, const void *right)
{
    const struct figure *a = left;
    const struct figure *b = right;
    for (int i = 0; i < KIND_FIELDS; i++)
        if (a->kind[i] != b->kind[i])
            return a->kind[i] < b->kind[i] ? -1 : 1;
    if (size_rank(a) != size_rank(b))
        return size_rank(a) < size_rank(b) ? -1 : 1;
    return a->side != b->side ? a->side - b->side : (a->value > b->value) - (a->value < b->value);
}

static bool same_kind(const struct figure *a, const struct figure *b)
{
    return memcmp(a->kind, b->kind, sizeof a->kind) == 0;
}

static bool same_copies(const struct figure *a, const struct figure *b)
{
    return same_kind(a, b) && a->spec.size_bytes == b->spec.size_bytes;
}

/* Merges a side's repeats of a figure into their median. Its noise is at least half their range. */
static void pool_repeats(struct figures *figures)
{
    struct figure *items = figures->items;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < figures->count; first = end) {
        while (end < figures->count && same_copies(&items[first], &items[end]) &&
               items[first].side == items[end].side)
            end++;
        struct figure pooled = items[(first + end) / 2];
        pooled.value = (pooled.value + items[(first + end - 1) / 2].value) / 2;
        const double range = 50 * (items[end - 1].value - items[first].value) / pooled.value;
        pooled.noise_percent = fmax(
            pooled.noise_percent,
            measure_is_latency(pooled.measure) ? range : fmin(range, REPEAT_NOISE_MAX_PERCENT));
        items[kept++] = pooled;
    }
    figures->count = kept;
}

static void add_row(struct comparison *comparison, const struct figure *a, const struct figure *b,
                    double tolerance_percent)
{
    /* The change is a percentage of A, so B's noise is scaled to a percentage of A too. Otherwise a
     * slow and noisy B could hide a large fall. */
    const double scale = a->value > 0 && isfinite(b->noise_percent) ? b->value / a->value : 1;
    const double noise =
        fmax(hypot(a->noise_percent, scale * b->noise_percent), min_noise_percent[a->measure]);
    struct like_row row = {
        .measure = a->measure,
        .gpu = a->gpu,
        .spec = a->spec,
        .sizes_bytes = {a->spec.size_bytes, b->spec.size_bytes},
        .values = {a->value, b->value},
        .change_percent = 100 * (b->value / a->value - 1),
        .noise_percent = isfinite(noise) ? noise : (double)NAN,
    };
    const double loss = measure_is_latency(row.measure) ? row.change_percent : -row.change_percent;
    if (!isfinite(noise))
        row.change = CHANGE_UNJUDGED;
    else if (loss > noise)
        row.change = loss > tolerance_percent ? CHANGE_SLOWER : CHANGE_TOLERATED;
    else if (-loss > noise)
        row.change = CHANGE_FASTER;
    APPEND(comparison->rows, comparison->row_count, row);
    comparison->slower_count += row.change == CHANGE_SLOWER;
    comparison->unmatched[SIDE_A]--;
    comparison->unmatched[SIDE_B]--;
}

/* Large copies over the link run at its rate whatever their size, so the tools' different sizes
 * can be compared. D2D rates and latencies depend on the size. */
static bool size_is_immaterial(const struct figure *figure)
{
    return figure->measure == MEASURE_RATE && figure->spec.direction != DIRECTION_D2D &&
           size_is_large(figure->spec.size_bytes);
}

/* Pairs the figures of one kind. */
static void match_kind(struct comparison *comparison, const struct figure *items, size_t count,
                       double tolerance_percent)
{
    const struct figure *largest[SIDE_COUNT] = {NULL, NULL};
    bool large_matched = false;
    for (size_t i = 0; i < count; i++) {
        comparison->unmatched[items[i].side]++;
        if (size_is_immaterial(&items[i]))
            largest[items[i].side] = &items[i];
        if (i > 0 && same_copies(&items[i - 1], &items[i])) {
            add_row(comparison, &items[i - 1], &items[i], tolerance_percent);
            large_matched |= size_is_immaterial(&items[i]);
        }
    }
    if (!large_matched && largest[SIDE_A] && largest[SIDE_B])
        add_row(comparison, largest[SIDE_A], largest[SIDE_B], tolerance_percent);
}

static bool check_one_machine(const struct side *side, struct fault *fault)
{
    const struct model *first = side->runs[0].model;
    for (size_t i = 1; i < side->count; i++) {
        const struct model *model = side->runs[i].model;
        FOR_EACH_BIT (gpu, model->gpu_set & first->gpu_set)
            if (strcmp(model->gpus[gpu]->info.name, first->gpus[gpu]->info.name) != 0 ||
                strcmp(model->gpus[gpu]->info.uuid, first->gpus[gpu]->info.uuid) != 0)
                return fault_set(fault, FAULT_INPUT, "Put each machine in a file of its own.",
                                 "%s and %s are runs on different GPUs",
                                 text_path_end(side->runs[0].name).text,
                                 text_path_end(side->runs[i].name).text);
    }
    return true;
}

static void write_verdict(struct comparison *comparison, double tolerance_percent)
{
    size_t faster = 0;
    for (size_t i = 0; i < comparison->row_count; i++)
        faster += comparison->rows[i].change == CHANGE_FASTER;
    char *verdict = comparison->verdict;
    const size_t capacity = sizeof comparison->verdict;
    if (comparison->lost_gpus)
        text_format(verdict, capacity, "B has lost %d of A's GPUs. ",
                    bit_count(comparison->lost_gpus));
    if (comparison->unmeasured_gpus)
        text_append(verdict, capacity, "B could not measure %d of A's GPUs. ",
                    bit_count(comparison->unmeasured_gpus));
    if (comparison->row_count == 0) {
        text_append(verdict, capacity, "Nothing is left to compare.");
        return;
    }
    if (comparison->slower_count > 0)
        text_append(verdict, capacity, "B is slower than A in %zu of %zu rows, by more than",
                    comparison->slower_count, comparison->row_count);
    else
        text_append(verdict, capacity, "%s is nowhere slower than A by more than",
                    comparison->lost_gpus | comparison->unmeasured_gpus ? "What is left" : "B");
    text_append(verdict, capacity, " %g%% and the noise.", tolerance_percent);
    if (faster > 0)
        text_append(verdict, capacity, " It is faster in %zu.", faster);
}

/* A GPU is lost if it worked in all of A's runs, and failed in any of B's. */
static void find_missing_gpus(const struct side sides[SIDE_COUNT], struct comparison *comparison)
{
    const struct named_model *a = &sides[SIDE_A].runs[0];
    for (size_t i = 0; i < sides[SIDE_B].count; i++) {
        const struct named_model *b = &sides[SIDE_B].runs[i];
        int32_t like[GPU_MAX];
        gpus_match(a, b, like);
        comparison->lost_gpus |= gpus_lost(a, b, like);
        comparison->unmeasured_gpus |= gpus_unmeasured(a->model, b->model, like);
    }
    for (size_t i = 1; i < sides[SIDE_A].count; i++)
        comparison->lost_gpus &= ~model_broken_gpus(sides[SIDE_A].runs[i].model);
    comparison->unmeasured_gpus &= ~comparison->lost_gpus;
}

bool comparison_init(const struct side sides[SIDE_COUNT], double tolerance_percent,
                     struct comparison *comparison, struct fault *fault)
{
    *comparison = (struct comparison){0};
    if (!check_one_machine(&sides[SIDE_A], fault) || !check_one_machine(&sides[SIDE_B], fault))
        return false;
    int32_t like[GPU_MAX];
    gpus_match(sides[SIDE_A].runs, sides[SIDE_B].runs, like);
    differences_list(sides[SIDE_A].runs[0].model, sides[SIDE_B].runs[0].model, like, comparison);

    find_missing_gpus(sides, comparison);
    struct figures figures = {NULL, 0};
    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < sides[side].count; i++)
            collect(&figures, &(struct origin){side, side == SIDE_B ? like : NULL},
                    sides[side].runs[i].model);
    if (figures.count > 0)
        qsort(figures.items, figures.count, sizeof *figures.items, by_likeness);
    pool_repeats(&figures);
    for (size_t first = 0, end = 0; first < figures.count; first = end) {
        while (end < figures.count && same_kind(&figures.items[first], &figures.items[end]))
            end++;
        match_kind(comparison, figures.items + first, end - first, tolerance_percent);
    }
    free(figures.items);
    write_verdict(comparison, tolerance_percent);
    return comparison->row_count > 0 || comparison->lost_gpus || comparison->unmeasured_gpus ||
           fault_set(fault, FAULT_INPUT,
                     "Measure both with the same directions, memory, engine, load and pace.",
                     "the two have no result in common");
}

void comparison_finish(struct comparison *comparison)
{
    free(comparison->rows);
    free(comparison->differences);
    *comparison = (struct comparison){0};
}
