#include "engine/doctor/glance.h"

#include "engine/doctor/rules.h"
#include "engine/doctor/subject.h"
#include "engine/model/culprit.h"

#include <math.h>

/* A low rate is not judged sooner, since the link may still be waking. */
#define SETTLE_NS (1500 * NS_PER_MS)
#define LATELY_NS NS_PER_S

static double level_of(const struct model *model, int gpu, enum direction direction)
{
    const struct live_rate *rate = &model->gpus[gpu]->rates[direction];
    const double level = levels_at(&rate->levels, NEVER, LEVEL_RECENT);
    return isnan(level) || isnan(rate->gb_per_s) ? rate->gb_per_s : level;
}

static struct subject subject_of(const struct model *model, int gpu)
{
    static const struct expectations nothing;
    const struct rates none = {{NAN, NAN}};
    struct subject subject = {model,
                              model->gpus[gpu],
                              &nothing,
                              .index = gpu,
                              .pinned = none,
                              .pageable = none,
                              .pageable_best = none};
    for (int i = 0; model->settings.pace != PACE_WATCH && i < HOST_DIRECTION_COUNT; i++)
        subject.pinned.gb_per_s[i] = level_of(model, gpu, (enum direction)i);
    path_trace(&subject);
    return subject;
}

static struct label clause_of(const char *title)
{
    struct label clause = label("%s", title);
    clause.text[0] = ascii_lower(clause.text[0]);
    return clause;
}

/* The first of the worst findings of these rules. Its text is empty if there is none. */
static struct glance worst_of(struct subject *subject, rule_check *const *checks, size_t count)
{
    struct glance worst = {SEVERITY_OK};
    for (size_t i = 0; i < count; i++) {
        struct finding finding = {NULL};
        if (checks[i](subject, &finding) && finding.severity > worst.severity)
            worst = (struct glance){finding.severity, clause_of(finding.title)};
    }
    return worst;
}

static struct glance judge_link(struct subject *subject)
{
    static rule_check *const checks[] = {check_power_saving, check_link_narrow, check_link_slow,
                                         check_upstream_limit, check_tunnel};
    return worst_of(subject, checks, COUNT_OF(checks));
}

static struct culprit culprit_now(const struct model *model, int gpu, enum direction direction)
{
    return culprit_of(model, gpu, direction, level_of(model, gpu, direction),
                      (struct time_span){model->now_ns - LATELY_NS, model->now_ns}, NULL);
}

/* Why a low rate says nothing of the link, or empty. */
static struct label excuse(const struct model *model, int gpu, enum direction direction)
{
    const struct settings *settings = &model->settings;
    const struct culprit culprit = culprit_now(model, gpu, direction);
    /* A desktop always has programs, and that alone excuses nothing. */
    const bool is_idle_desktop = culprit.indicator == INDICATOR_COUNT && culprit.process.graphics &&
                                 culprit.cause == CAUSE_PROCESS;
    const struct label other = is_idle_desktop ? (struct label){""} : culprit_name(model, &culprit);
    const struct {
        bool applies;
        struct label text;
    } excuses[] = {
        {!memory_traits[settings->memory].locked,
         label("the CPU copies %s memory first", NAME_OF(memory_kinds, settings->memory))},
        {!size_is_large(settings->size_bytes), {"too small to judge the link by"}},
        {other.text[0], label("low, beside %s", other.text)},
        {bit_has(settings->directions, DIRECTION_BOTH) && model->gpus[gpu]->info.copy_engines == 1,
         {"one copy engine, so both ways take turns"}},
        {bit_has(settings->directions, DIRECTION_BOTH), {"low, with both ways at once"}},
        {settings->together && bit_count(model->gpu_set) > 1, {"low, with all GPUs at once"}},
        {engine_traits[settings->engine].is_kernel, {"low, by a kernel"}},
        {settings->node != NODE_NEAR && bit_count(model->machine.nodes) > 1,
         {"low, and perhaps on a far node"}},
        {model_pace(model, gpu) != PACE_FULL, {"not judged at this pace"}},
    };
    for (size_t i = 0; i < COUNT_OF(excuses); i++)
        if (excuses[i].applies)
            return excuses[i].text;
    return (struct label){""};
}

static struct glance glance_within_gpu(const struct model *model, int index)
{
    const struct gpu_model *gpu = model->gpus[index];
    const struct culprit culprit = culprit_now(model, index, DIRECTION_D2D);
    if (culprit.indicator == INDICATOR_GPU_PERCENT)
        return (struct glance){SEVERITY_NOTE, label("others take %.0f%% of the GPU", culprit.level),
                               .excused = true};
    return (struct glance){SEVERITY_NOTE,
                           label("%s", gpu->throttling ? "the GPU is throttled" : "")};
}

struct glance glance_at(const struct model *model, int gpu, enum direction direction)
{
    static rule_check *const rate_checks[] = {check_confidential, check_asymmetric,
                                              check_below_link};
    if (model->settings.pace == PACE_WATCH || direction > DIRECTION_D2D ||
        isnan(level_of(model, gpu, direction)))
        return (struct glance){SEVERITY_OK};
    if (direction == DIRECTION_D2D)
        return glance_within_gpu(model, gpu);
    struct subject subject = subject_of(model, gpu);
    const struct glance link = judge_link(&subject);
    if (link.severity == SEVERITY_PROBLEM)
        return link;
    struct subject one_way = subject;
    struct finding finding = {NULL};
    one_way.pinned.gb_per_s[!direction] = NAN;
    if (check_healthy(&one_way, &finding) && one_way.normal_for.text[0])
        return (struct glance){SEVERITY_OK, label("normal for %s", one_way.normal_for.text),
                               link.text};
    const struct label why = excuse(model, gpu, direction);
    if (subject.attachment != ATTACHED_PCIE ||
        subject_share(&one_way) >= subject_normal_share(&one_way))
        return link;
    if (why.text[0])
        return (struct glance){SEVERITY_NOTE, why, .excused = true};
    if (subject.explained || model->now_ns - model->changed_ns < SETTLE_NS)
        return link;
    const struct glance both = worst_of(&subject, rate_checks, COUNT_OF(rate_checks));
    /* A problem is that of the slower direction, and is not said of one that is only a little low.
     */
    return both.severity == SEVERITY_PROBLEM && subject_share(&one_way) >= PROBLEM_SHARE
               ? worst_of(&one_way, rate_checks, COUNT_OF(rate_checks))
               : both;
}

double glance_due_gb_per_s(const struct model *model, int gpu, enum direction direction)
{
    const struct gpu_info *info = &model->gpus[gpu]->info;
    const double ceiling = gpu_ceiling_gb_per_s(model->gpus[gpu], direction);
    struct subject subject = subject_of(model, gpu);
    if (direction == DIRECTION_D2D || judge_link(&subject).severity != SEVERITY_PROBLEM)
        return ceiling;
    const double best = link_ceiling_gb_per_s(link_lesser(info->card_link, info->system_link));
    return fmax(ceiling, direction == DIRECTION_BOTH ? 2 * best : best);
}

double glance_path_gb_per_s(const struct model *model, int gpu)
{
    const struct subject subject = subject_of(model, gpu);
    return link_ceiling_gb_per_s(subject.path);
}
