#include "engine/model/culprit.h"

#include "engine/model/model.h"

#include <math.h>

/* How far an indicator must stand above its usual value. A compositor takes more of the GPU than
 * this, and one busy core of eight is less of the host. Traffic is a share of our own rate. */
#define MIN_GPU_POINTS 8.0
#define MIN_HOST_POINTS 15.0
#define MIN_LINK_SHARE 0.1
/* NVML names one program at a time, so it may take this long to name the one at work. */
#define NAMING_NS NS_PER_S

static double named_share(const struct others *others, int32_t pid, const struct time_span *span)
{
    return span ? others_named_share(others, pid, span->from_ns - NAMING_NS / 4,
                                     span->to_ns + NAMING_NS)
                : 0;
}

/* Of those that were named in the span, the one that was named least outside of it counts. */
struct culprit program_at_work(const struct model *model, int gpu, struct time_span slow,
                               const struct time_span *usual)
{
    const struct others *others = &model->gpus[gpu]->others;
    const struct process_list list =
        past_processes(model, gpu, usual ? slow.from_ns / 2 + slow.to_ns / 2 : NEVER);
    struct culprit culprit = {CAUSE_PROCESS};
    double best = -1;
    FOR_EACH (const struct process, process, list.items, list.count) {
        const double share = named_share(others, process->pid, &slow);
        const double score = share - 0.9 * named_share(others, process->pid, usual);
        if (share > 0 && score > best) {
            culprit.process = *process;
            best = score;
        }
    }
    culprit.unnamed = !culprit.process.pid && list.count == 1;
    if (culprit.unnamed)
        culprit.process = list.items[0];
    return culprit;
}

struct culprit culprit_of(const struct model *model, int gpu, enum direction direction,
                          double gb_per_s, struct time_span slow, const struct time_span *usual)
{
    const struct gpu_model *state = model->gpus[gpu];
    const bool over_link = direction != DIRECTION_D2D;
    const bool has_programs = !state->processes.known ||
                              past_processes(model, gpu, slow.from_ns).count ||
                              state->processes.count;
    const struct {
        enum indicator indicator;
        bool bears;
        double least;
    } indicators[] = {
        {INDICATOR_LINK_GB_PER_S, over_link && has_programs, MIN_LINK_SHARE * gb_per_s},
        {INDICATOR_HOST_CPU_PERCENT, over_link, MIN_HOST_POINTS},
        {INDICATOR_GPU_PERCENT, true, MIN_GPU_POINTS}};
    struct culprit culprit = program_at_work(model, gpu, slow, usual);
    if (culprit.process.ours || (!usual && load_bears_on(&model->settings, gpu)))
        culprit.cause = CAUSE_LOAD;
    bool is_unreadable = false;
    for (size_t i = 0; i < COUNT_OF(indicators); i++) {
        culprit.indicator = indicators[i].indicator;
        culprit.level = others_mean(&state->others, culprit.indicator, slow.from_ns, slow.to_ns);
        culprit.usual =
            usual ? others_mean(&state->others, culprit.indicator, usual->from_ns, usual->to_ns)
                  : 0;
        if (indicators[i].bears && culprit.level - culprit.usual >= indicators[i].least)
            return culprit.indicator == INDICATOR_HOST_CPU_PERCENT && culprit.cause != CAUSE_LOAD
                       ? (struct culprit){CAUSE_HOST, .indicator = culprit.indicator, culprit.level,
                                          culprit.usual}
                       : culprit;
        if (culprit.indicator == (over_link ? INDICATOR_LINK_GB_PER_S : INDICATOR_GPU_PERCENT))
            is_unreadable = isnan(culprit.level - culprit.usual);
    }
    /* A program is a suspect only where the indicator that would show its work cannot be read. */
    culprit.indicator = INDICATOR_COUNT;
    if (culprit.cause == CAUSE_LOAD || (is_unreadable && culprit.process.pid))
        return culprit;
    return (struct culprit){CAUSE_NONE, .indicator = INDICATOR_COUNT};
}

struct label culprit_name(const struct model *model, const struct culprit *culprit)
{
    if (culprit->cause == CAUSE_LOAD)
        return label("the %s load", NAME_OF(load_kinds, model->settings.load));
    if (culprit->cause == CAUSE_PROCESS)
        return culprit->process.pid ? process_name(&culprit->process) : label("another program");
    return label("%s", culprit->cause == CAUSE_HOST ? "a busy host" : "");
}
