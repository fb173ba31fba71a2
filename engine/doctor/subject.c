#include "engine/doctor/subject.h"

#include <math.h>

/* If more sizes than this were measured, they come from a size sweep, and are not taken for
 * sizes that the user's program copies. */
enum { SIZES_IN_USE_MAX = 2 };

/* Copies that take less than this are slower even when no other GPU copies. */
#define FULL_RATE_COPY_NS (100.0 * NS_PER_US)

static bool spec_is_plain(const struct copy_spec *spec)
{
    return spec->load == LOAD_NONE && spec->pace == PACE_FULL && !spec->both_ways && !spec->hot &&
           !spec->waited && !engine_traits[spec->engine].batches;
}

static bool is_large_and_pinned(const struct copy_spec *spec)
{
    return bit_has(DIRECTIONS_HOST, (int)spec->direction) && memory_traits[spec->memory].locked &&
           size_is_large(spec->size_bytes) && spec->pace != PACE_WATCH;
}

double rates_slower(struct rates rates)
{
    return fmin(rates.gb_per_s[DIRECTION_H2D], rates.gb_per_s[DIRECTION_D2H]);
}

double rates_faster(struct rates rates)
{
    return fmax(rates.gb_per_s[DIRECTION_H2D], rates.gb_per_s[DIRECTION_D2H]);
}

enum direction rates_worst_direction(struct rates rates, struct rates reference, double *share)
{
    const double up = rates.gb_per_s[DIRECTION_H2D] / reference.gb_per_s[DIRECTION_H2D];
    const double down = rates.gb_per_s[DIRECTION_D2H] / reference.gb_per_s[DIRECTION_D2H];
    *share = fmin(up, down);
    return isnan(up) || down < up ? DIRECTION_D2H : DIRECTION_H2D;
}

double subject_share(const struct subject *subject)
{
    return rates_slower(subject->pinned) / link_ceiling_gb_per_s(subject->path);
}

double subject_normal_share(const struct subject *subject)
{
    const double ceiling = link_ceiling_gb_per_s(subject->path);
    return normal_least_gb_per_s(ceiling) / ceiling;
}

bool subject_outruns(const struct subject *subject, struct link link)
{
    /* Some builds of bandwidthTest read 2.4% high. */
    return rates_faster(subject->pinned) > 1.03 * link_ceiling_gb_per_s(link);
}

bool subject_is_slow_one_way(const struct subject *subject)
{
    const double faster = rates_faster(subject->pinned);
    const double ceiling = link_ceiling_gb_per_s(
        link_known(subject->path) ? subject->path : path_card_link_for(subject, faster));
    return rates_slower(subject->pinned) < normal_least_gb_per_s(ceiling) &&
           faster >= normal_least_gb_per_s(ceiling);
}

bool subject_is_held_back(const struct subject *subject)
{
    const double card = link_ceiling_gb_per_s(subject->card);
    const double carried =
        subject->tunnelled ? rates_faster(subject->pinned) : link_ceiling_gb_per_s(subject->path);
    /* Gen1 and Gen2 have another encoding, so a quarter is not exactly one. */
    return subject->chassis == CHASSIS_DESKTOP && !subject->saving && carried <= 0.26 * card;
}

bool subject_differs_between_runs(const struct subject *subject)
{
    return subject->run_spread > 0.1;
}

enum severity subject_severity_by_norms(const struct subject *subject)
{
    return subject->model->machine.windows ? SEVERITY_NOTE : SEVERITY_PROBLEM;
}

const char *subject_advice(const struct subject *subject, const char *on_linux,
                           const char *on_windows)
{
    return subject->model->machine.windows ? on_windows : on_linux;
}

struct label subject_rate(const struct subject *subject, double gb_per_s)
{
    return format_rate(gb_per_s, subject->expected->unit);
}

bool machine_escapes_gpu_count(const struct model *model, const struct expectations *expected)
{
    bool asked = false;
    /* A paste lists the GPUs that its tool opened, and has no UUIDs. */
    if (!model->gpu_set || !model->gpus[bit_next(model->gpu_set, 0)]->info.uuid[0])
        return false;
    for (size_t i = 0; i < model->result_count; i++)
        asked |= model->results[i].result.experiment == EXPERIMENT_DOCTOR;
    return expected->gpus > bit_count(model->gpu_set) &&
           expected->gpus <= model->machine.gpu_count && !(asked && model->machine.has_telemetry);
}

bool subject_escapes_min_rate(const struct subject *subject)
{
    const double *rates = subject->pinned.gb_per_s;
    return subject->expected->min_gb_per_s > 0 && !subject->typed &&
           isnan(rates[DIRECTION_H2D] + rates[DIRECTION_D2H]);
}

bool subject_escapes_link(const struct subject *subject)
{
    /* Pasted output has no UUID. For it, --link states what the link is, and is not a requirement
     * to test. */
    return link_known(subject->expected->link) && subject->gpu->info.uuid[0] &&
           !subject->link_read &&
           (subject->attachment != ATTACHED_PCIE || isnan(rates_faster(subject->pinned)));
}

struct label subject_pinned_text(const struct subject *subject)
{
    if (subject->typed)
        return label("The rate is %s", subject_rate(subject, rates_slower(subject->pinned)).text);
    struct label list = {""};
    for (int direction = 0; direction < HOST_DIRECTION_COUNT; direction++) {
        const double rate = subject->pinned.gb_per_s[direction];
        if (!isnan(rate))
            text_join(list.text, sizeof list.text, " and ",
                      label("%s %s", subject_rate(subject, rate).text,
                            direction_title((enum direction)direction))
                          .text);
    }
    return label("Pinned copies%s reach %s", subject->by_kernel ? " by a kernel" : "", list.text);
}

struct label subject_fits(const struct subject *subject)
{
    const double faster = rates_faster(subject->pinned);
    const bool link_holds = faster <= link_ceiling_gb_per_s(subject->link);
    return links_that_fit(rates_slower(subject->pinned), faster,
                          link_holds ? link_lesser(subject->card, subject->link) : subject->card);
}

/* The best row of each kind. */
struct picks {
    const struct result *near[HOST_DIRECTION_COUNT], *far[HOST_DIRECTION_COUNT],
        *pageable[HOST_DIRECTION_COUNT];
    const struct result *together[HOST_DIRECTION_COUNT], *small;
    int sizes[HOST_DIRECTION_COUNT];
};

/* Keeps the better of two results. A DMA copy beats a copy by a kernel, then doctor's own result
 * beats another experiment's, and then the faster one wins. */
static void keep_better(const struct result **best, const struct result *result)
{
    const struct result *both[] = {*best ? *best : result, result};
    int ranks[2];
    for (int i = 0; i < 2; i++)
        ranks[i] = 2 * !engine_traits[both[i]->spec.engine].is_kernel +
                   (both[i]->experiment == EXPERIMENT_DOCTOR);
    if (ranks[1] > ranks[0] || (ranks[1] == ranks[0] && result->gb_per_s >= both[0]->gb_per_s))
        *best = result;
}

static bool is_far(const struct subject *subject, const struct result *result)
{
    const int32_t near = subject->gpu->info.node;
    const int32_t node = result->landed_node >= 0 ? result->landed_node : result->spec.node;
    if (bit_count(subject->model->machine.nodes) < 2)
        return false;
    return node == NODE_FAR || (node >= 0 && near >= 0 && node != near);
}

static void pick_host_copy(const struct subject *subject, const struct result *result,
                           struct picks *picks)
{
    const struct copy_spec *spec = &result->spec;
    const enum direction direction = spec->direction;
    const bool together = spec->together && bit_count(subject->model->gpu_set) > 1;
    const bool large = size_is_large(spec->size_bytes);
    if (spec->memory == MEMORY_PAGEABLE && large && !together)
        keep_better(&picks->pageable[direction], result);
    if (!memory_traits[spec->memory].locked)
        return;
    if (together) {
        if (large && !is_far(subject, result))
            keep_better(&picks->together[direction], result);
        return;
    }
    picks->sizes[direction] += result->experiment != EXPERIMENT_DOCTOR;
    if (!large) {
        keep_better(&picks->small, result);
    } else {
        keep_better(is_far(subject, result) ? &picks->far[direction] : &picks->near[direction],
                    result);
    }
}

static struct rates rates_of(const struct result *const results[HOST_DIRECTION_COUNT])
{
    struct rates rates;
    for (int direction = 0; direction < HOST_DIRECTION_COUNT; direction++)
        rates.gb_per_s[direction] = results[direction] ? results[direction]->gb_per_s : (double)NAN;
    return rates;
}

/* A kernel's rate is no match for the copy engine's in the other direction, so it is dropped. */
static void keep_one_engine(struct subject *subject,
                            const struct result *best[HOST_DIRECTION_COUNT])
{
    bool by_dma = false;
    for (int i = 0; i < HOST_DIRECTION_COUNT; i++)
        by_dma |= best[i] && !engine_traits[best[i]->spec.engine].is_kernel;
    for (int i = 0; i < HOST_DIRECTION_COUNT; i++)
        if (by_dma && best[i] && engine_traits[best[i]->spec.engine].is_kernel)
            best[i] = NULL;
    subject->by_kernel = !by_dma && (best[DIRECTION_H2D] || best[DIRECTION_D2H]);
}

static void pick_peer_copy(struct subject *subject, const struct result *result)
{
    const bool by_kernel = engine_traits[result->spec.engine].is_kernel;
    if (!subject->peer || (by_kernel == engine_traits[subject->peer->spec.engine].is_kernel
                               ? result->gb_per_s < subject->peer->gb_per_s
                               : !by_kernel))
        subject->peer = result;
}

static void pick_result(struct subject *subject, const struct result *result, struct picks *picks)
{
    subject->own_load = result->spec.load;
    if (!isfinite(result->gb_per_s) || result->gb_per_s < 0)
        return;
    if (!spec_is_plain(&result->spec))
        subject->unplain = is_large_and_pinned(&result->spec) ? result : subject->unplain;
    else if (bit_has(DIRECTIONS_HOST, (int)result->spec.direction))
        pick_host_copy(subject, result, picks);
    else if (result->spec.direction == DIRECTION_D2D && size_is_large(result->spec.size_bytes))
        keep_better(&subject->d2d, result);
    else if (result->spec.direction == DIRECTION_PEER)
        pick_peer_copy(subject, result);
}

static void pick_results(struct subject *subject)
{
    const struct model *model = subject->model;
    struct picks picks = {0};
    FOR_EACH (const struct gpu_result, row, model->results, model->result_count)
        if (row->gpu == subject->index)
            pick_result(subject, &row->result, &picks);
    keep_one_engine(subject, picks.near);
    subject->far = rates_of(picks.far);
    subject->pinned = rates_of(picks.near);
    subject->pinned_is_far =
        isnan(rates_faster(subject->pinned)) && !isnan(rates_faster(subject->far));
    if (subject->pinned_is_far)
        subject->pinned = subject->far;
    const struct result *near =
        picks.near[picks.near[DIRECTION_H2D] ? DIRECTION_H2D : DIRECTION_D2H];
    subject->maybe_far = near && bit_count(model->machine.nodes) > 1 &&
                         (near->landed_node < 0 || subject->gpu->info.node < 0) &&
                         !(model->machine.can_bind && near->experiment == EXPERIMENT_DOCTOR);
    subject->pageable = rates_of(picks.pageable);
    for (int i = 0; i < HOST_DIRECTION_COUNT; i++)
        subject->pageable_best.gb_per_s[i] =
            picks.pageable[i] ? fmax(picks.pageable[i]->gb_per_s, picks.pageable[i]->p95)
                              : (double)NAN;
    for (int i = 0; i < HOST_DIRECTION_COUNT; i++)
        if (picks.together[i] && picks.near[i] &&
            (double)picks.together[i]->spec.size_bytes <
                fmin((double)picks.near[i]->spec.size_bytes,
                     FULL_RATE_COPY_NS * picks.near[i]->gb_per_s))
            picks.together[i] = NULL;
    subject->together = rates_of(picks.together);
    if (picks.small && (picks.small->experiment == EXPERIMENT_DOCTOR ||
                        picks.sizes[picks.small->spec.direction] <= SIZES_IN_USE_MAX ||
                        isnan(rates_faster(subject->pinned))))
        subject->small = picks.small;
}

/* Another program can only lower a rate, so one that is normal beside it still proves the link. */
static void discount_other_load(struct subject *subject)
{
    const struct rates none = {{NAN, NAN}};
    const bool proven = subject_share(subject) >= subject_normal_share(subject) &&
                        !(rates_slower(subject->pinned) < subject->expected->min_gb_per_s);
    if (!proven)
        subject->pinned = subject->pageable = none;
    subject->far = none;
    subject->d2d = subject->small = subject->peer = NULL;
}

/* `subjects` are those of one machine. */
static void add_host(struct subject *subjects, size_t count)
{
    bool any_busy = false;
    for (size_t i = 0; i < count; i++)
        any_busy |= subjects[i].busy;
    for (size_t i = 0; i < count; i++) {
        struct subject *subject = &subjects[i];
        const int32_t node = subject->gpu->info.node;
        subject->host_gb_per_s = model_host_gb_per_s_for(subject->model, subject->index);
        /* A job on any of the GPUs also uses host memory and shared uplinks, so those rates are not
         * judged. */
        if (any_busy) {
            subject->host_gb_per_s = NAN;
            subject->together = (struct rates){{NAN, NAN}};
        }
        FOR_EACH (const struct subject, other, subjects, count) {
            if (other->gpu->info.node == node)
                subject->node_together_gb_per_s += fmax(rates_faster(other->together), 0);
            if (subject->peer && subject->peer->spec.peer == other->index)
                subject->receiver = other;
        }
    }
}

struct subject *subjects_create(const struct named_model *sources, size_t source_count,
                                const struct expectations *expected, size_t *count)
{
    size_t total = 0;
    for (size_t i = 0; i < source_count; i++)
        total += (size_t)bit_count(sources[i].model->gpu_set);
    struct subject *subjects = allocate(total, sizeof *subjects);
    *count = 0;
    for (size_t i = 0; i < source_count; i++) {
        const struct model *model = sources[i].model;
        const size_t first = *count;
        FOR_EACH_BIT (index, model->gpu_set) {
            const struct gpu_model *gpu = model->gpus[index];
            struct subject *subject = &subjects[(*count)++];
            *subject = (struct subject){
                .model = model,
                .gpu = gpu,
                .expected = expected,
                .source = (int32_t)i,
                .index = index,
                .unread_line = sources[i].unread_line,
                .origin = sources[i].origin,
                .busy = gpu->condition.busy || gpu->condition.newcomer.pid != 0,
            };
            pick_results(subject);
            path_trace(subject);
            if (subject->busy)
                discount_other_load(subject);
        }
        add_host(subjects + first, *count - first);
    }
    siblings_find(subjects, *count);
    return subjects;
}
