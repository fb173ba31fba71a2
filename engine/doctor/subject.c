#include "engine/doctor/subject.h"

#include "engine/base/units.h"
#include "engine/doctor/siblings.h"

#include <math.h>

/* If more small sizes than this were measured, they come from a size sweep, and are not taken for
 * sizes that the user's program copies. */
enum { SIZES_IN_USE_MAX = 2 };

static bool spec_is_plain(const struct copy_spec *spec)
{
    return spec->load == LOAD_NONE && spec->pace == PACE_FULL && !spec->both_ways && !spec->hot &&
           !spec->waited && !engine_traits[spec->engine].batches;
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
        return label("The rate is %s", format_rate(rates_slower(subject->pinned), UNIT_GB).text);
    struct label list = {""};
    for (int direction = 0; direction < HOST_DIRECTION_COUNT; direction++) {
        const double rate = subject->pinned.gb_per_s[direction];
        if (!isnan(rate))
            text_join(list.text, sizeof list.text, " and ",
                      label("%s %s", format_rate(rate, UNIT_GB).text,
                            direction_title((enum direction)direction))
                          .text);
    }
    return label("Pinned copies reach %s", list.text);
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
        ranks[i] =
            2 * (both[i]->spec.engine == ENGINE_DMA) + (both[i]->experiment == EXPERIMENT_DOCTOR);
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
    } else if (!large) {
        picks->sizes[direction] += result->experiment != EXPERIMENT_DOCTOR;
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

static void pick_results(struct subject *subject)
{
    const struct model *model = subject->model;
    struct picks picks = {0};
    for (size_t i = 0; i < model->result_count && !subject->busy; i++) {
        const struct result *result = &model->results[i].result;
        if (model->results[i].gpu != subject->index || !spec_is_plain(&result->spec) ||
            !isfinite(result->gb_per_s) || result->gb_per_s < 0)
            continue;
        if (bit_has(DIRECTIONS_HOST, (int)result->spec.direction))
            pick_host_copy(subject, result, &picks);
        else if (result->spec.direction == DIRECTION_D2D && size_is_large(result->spec.size_bytes))
            keep_better(&subject->d2d, result);
        else if (result->spec.direction == DIRECTION_PEER)
            keep_better(&subject->peer, result);
    }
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
    subject->together = rates_of(picks.together);
    if (picks.small && (picks.small->experiment == EXPERIMENT_DOCTOR ||
                        picks.sizes[picks.small->spec.direction] <= SIZES_IN_USE_MAX ||
                        isnan(rates_faster(subject->pinned))))
        subject->small = picks.small;
}

static void trace_path(struct subject *subject)
{
    const struct gpu_info *info = &subject->gpu->info;
    const double faster = rates_faster(subject->pinned);
    subject->attachment = info->attachment;
    subject->hop = -1;
    if (info->attachment != ATTACHED_PCIE)
        return;
    subject->link = gpu_link(subject->gpu);
    subject->link_read = link_known(subject->link);
    subject->card = info->card_link;
    if (!subject->link_read) {
        const struct link named = card_by_name(info->name).link;
        if (!link_known(subject->card) && !(faster > link_ceiling_gb_per_s(named)))
            subject->card = named;
        subject->link = subject->expected->link;
    }
    subject->path = subject->link;
    /* Virtual and tunnel bridges report made-up links, so a hop is ignored if copies are faster
     * than its link could carry. */
    const int hop = gpu_narrowest_hop(info, subject->link);
    if (hop >= 0 && !(faster > link_ceiling_gb_per_s(info->hops[hop].link))) {
        subject->hop = hop;
        subject->path = info->hops[hop].link;
    }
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
        for (size_t other = 0; other < count; other++)
            if (subjects[other].gpu->info.node == node)
                subject->node_together_gb_per_s += fmax(rates_faster(subjects[other].together), 0);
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
                .busy = gpu->condition.busy || gpu->condition.newcomer.pid != 0,
            };
            pick_results(subject);
            trace_path(subject);
        }
        add_host(subjects + first, *count - first);
    }
    siblings_find(subjects, *count);
    return subjects;
}
