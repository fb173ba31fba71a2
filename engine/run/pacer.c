#include "engine/run/pacer.h"

#include "engine/model/culprit.h"

#include <math.h>
#include <string.h>

/* Beside full pace on an H100, programs that drew kept their frames while they took up to 29% of
 * the GPU, and one that took 35% lost a fifth of them. */
#define DRAWING_PERCENT 33.0
#define DRAWING_OVER_PERCENT 30.0
/* A share this large needs no long look, and every moment of that costs the program. */
#define HEAVY_PERCENT 45.0
#define HEAVY_FOR_NS (250 * NS_PER_MS)
#define LOOK_NS (750 * NS_PER_MS)
/* A program that computes waits for a whole time slice whenever it waits for the GPU. One that took
 * only 19% lost over half of its speed. */
#define COMPUTING_PERCENT 5.0
/* NVML names one program at a time, and now and then an idle one. */
#define NAMED_SHARE 0.2
/* Of the link's ceiling. Beside our own copies, the traffic of others is only roughly known. */
#define LINK_SHARE 0.2
#define PATIENCE_NS (2500 * NS_PER_MS)
#define PATIENCE_MAX_NS (60 * NS_PER_S)
/* A program that is back this soon had only paused, so it is given twice as long next time. */
#define RELAPSE_NS (4 * NS_PER_S)
/* The built-in load takes this long to end, and to leave the readings. */
#define LOAD_FADES_NS (1500 * NS_PER_MS)

struct waits {
    int count;
    double percent, worst_percent; /* NAN without samples */
};

/* Of the samples in the last `span_ns`, and at least `fewest` of them. With `trimmed` the longest
 * wait is left out, as any machine has a stall now and then. */
static struct waits waits_within(const struct pacer *pacer, int64_t now_ns, int64_t span_ns,
                                 int fewest, bool trimmed)
{
    struct waits waits = {0, NAN, NAN};
    struct sample sum = {.elapsed_ns = 0};
    struct sample longest = sum;
    for (uint64_t age = 0; age < MIN(pacer->count, PACER_SAMPLES); age++, waits.count++) {
        const struct timed_sample *seen = &pacer->samples[(pacer->count - 1 - age) % PACER_SAMPLES];
        const struct sample *sample = &seen->sample;
        if (seen->time_ns < now_ns - span_ns && waits.count >= fewest)
            break;
        sum.elapsed_ns += sample->elapsed_ns;
        sum.alone_ns += sample->alone_ns;
        waits.worst_percent = fmax(waits.worst_percent, sample_waited_percent(sample));
        if (trimmed &&
            sample->elapsed_ns - sample->alone_ns > longest.elapsed_ns - longest.alone_ns)
            longest = *sample;
    }
    sum.elapsed_ns -= longest.elapsed_ns;
    sum.alone_ns -= longest.alone_ns;
    if (waits.count >= fewest && sum.elapsed_ns > 0)
        waits.percent = sample_waited_percent(&sum);
    return waits;
}

void pacer_begin(struct pacer *pacer, const struct model *model, int gpu)
{
    const struct telemetry *now = &model->gpus[gpu]->telemetry;
    *pacer = (struct pacer){.changed_ns = -NEVER, .patience_ns = PATIENCE_NS};
    if (now->activity == ACTIVITY_COPYING || !(telemetry_use_percent(now) >= BUSY_PERCENT))
        return;
    pacer->state = (struct pace_state){PACE_GENTLE, REASON_UNTRIED};
    pacer->restraint = RESTRAIN_ALL;
    pacer->changed_ns = model->now_ns;
}

void pacer_add_sample(struct pacer *pacer, int64_t time_ns, const struct sample *sample)
{
    if (sample->alone_ns && sample->pace == pacer->state.pace)
        pacer->samples[pacer->count++ % PACER_SAMPLES] = (struct timed_sample){time_ns, *sample};
}

static bool is_at_work(const struct gpu_model *gpu, const struct process *process, int64_t now_ns)
{
    return others_named_share(&gpu->others, process->pid, now_ns - 2 * NS_PER_S, NEVER) >
           (gpu->processes.from_counters ? COMPUTING_PERCENT / 100 : NAMED_SHARE);
}

/* Windows' hardware scheduling counts CUDA work as 3D, so any program at work but the compositor
 * may be computing. */
static const struct process *doubtful_program(const struct model *model,
                                              const struct gpu_model *gpu)
{
    if (model->machine.windows && model->machine.gpu_scheduling != SCHEDULING_SOFTWARE)
        FOR_EACH (const struct process, process, gpu->processes.items, gpu->processes.count)
            if (!process->ours && strcmp(process->name, "dwm.exe") != 0 &&
                is_at_work(gpu, process, model->now_ns))
                return process;
    return NULL;
}

/* Under WSL2 programs are not listed. */
static bool may_hide_computing(const struct model *model, const struct gpu_model *gpu)
{
    return !gpu->processes.known || doubtful_program(model, gpu);
}

/* The program that computes, if one is at work. */
static const struct process *computing_program(const struct gpu_model *gpu, int64_t now_ns)
{
    const struct process *unnamed = NULL;
    bool any_draws = false;
    FOR_EACH (const struct process, process, gpu->processes.items, gpu->processes.count) {
        any_draws |= process->graphics;
        if (process->graphics || process->ours)
            continue;
        if (is_at_work(gpu, process, now_ns))
            return process;
        unnamed = process;
    }
    return any_draws ? NULL : unnamed;
}

static bool link_is_needed(const struct gpu_model *gpu, int64_t now_ns, int64_t span_ns)
{
    const double ceiling =
        link_ceiling_gb_per_s(link_lesser(gpu->info.system_link, gpu->info.card_link));
    return gpu->processes.count > 0 &&
           others_median(&gpu->others, INDICATOR_LINK_GB_PER_S, now_ns - span_ns, NEVER) >=
               LINK_SHARE * ceiling;
}

static enum pace_reason reason_to_give_way(const struct pacer *pacer, const struct model *model,
                                           int index)
{
    const struct gpu_model *gpu = model->gpus[index];
    const int64_t now_ns = model->now_ns;
    const double lately = waits_within(pacer, now_ns, LOOK_NS, 5, true).percent;
    const double just_now = waits_within(pacer, now_ns, HEAVY_FOR_NS, 3, true).percent;
    if (computing_program(gpu, now_ns) &&
        (lately >= COMPUTING_PERCENT || just_now >= HEAVY_PERCENT))
        return REASON_COMPUTES;
    if (lately >= DRAWING_PERCENT || just_now >= HEAVY_PERCENT)
        return REASON_TAKES_GPU;
    if (lately >= COMPUTING_PERCENT && may_hide_computing(model, gpu))
        return REASON_MAY_COMPUTE;
    return link_is_needed(gpu, now_ns, NS_PER_S) ? REASON_TAKES_LINK : REASON_FREE;
}

/* REASON_FREE only once the GPU has been free for long enough. */
static enum pace_reason reason_to_stay(const struct pacer *pacer, const struct model *model,
                                       int index)
{
    const struct gpu_model *gpu = model->gpus[index];
    const int64_t now_ns = model->now_ns;
    const struct pace_state *state = &pacer->state;
    const bool has_left = state->process.pid && !process_find(&gpu->processes, state->process.pid);
    const int64_t span_ns =
        state->reason == REASON_UNTRIED || has_left ? LOOK_NS : pacer->patience_ns;
    struct waits waits = waits_within(pacer, now_ns, span_ns, 2, false);
    if (!bit_has(settings_directions(&model->settings), DIRECTION_D2D))
        waits.percent = waits.worst_percent =
            fmax(others_mean(&gpu->others, INDICATOR_GPU_PERCENT, now_ns - span_ns, NEVER), 0);
    if (computing_program(gpu, now_ns) && waits.percent >= COMPUTING_PERCENT)
        return REASON_COMPUTES;
    if (waits.percent >= (state->reason == REASON_UNTRIED ? HEAVY_PERCENT : DRAWING_OVER_PERCENT))
        return REASON_TAKES_GPU;
    if (waits.percent >= COMPUTING_PERCENT && may_hide_computing(model, gpu))
        return REASON_MAY_COMPUTE;
    if (link_is_needed(gpu, now_ns, NS_PER_S))
        return REASON_TAKES_LINK;
    const bool is_early = now_ns - pacer->changed_ns < span_ns || isnan(waits.percent);
    return is_early || (waits.worst_percent >= HEAVY_PERCENT && state->reason != REASON_UNTRIED)
               ? state->reason
               : REASON_FREE;
}

/* The program that bwscope gives way to. */
static void name_program(struct pace_state *state, const struct pace_state *before,
                         const struct model *model, int index)
{
    const int64_t now_ns = model->now_ns;
    const struct gpu_model *gpu = model->gpus[index];
    const struct process *suspect =
        state->reason == REASON_COMPUTES      ? computing_program(gpu, now_ns)
        : state->reason == REASON_MAY_COMPUTE ? doubtful_program(model, gpu)
                                              : NULL;
    if (state->pace == PACE_FULL || state->reason == REASON_UNTRIED)
        state->process = (struct process){.pid = 0};
    else if (suspect)
        state->process = *suspect;
    else if (state->reason != before->reason || !before->process.pid)
        state->process =
            program_at_work(model, index, (struct time_span){now_ns - LOOK_NS, now_ns}, NULL)
                .process;
}

bool pacer_decide(struct pacer *pacer, const struct model *model, int index)
{
    const struct gpu_model *gpu = model->gpus[index];
    const int64_t now_ns = model->now_ns;
    const struct pace_state before = pacer->state;
    enum pace_reason reason = REASON_OWN_LOAD;
    if (!load_bears_on(&model->settings, index) || model->settings.load == LOAD_HOST)
        reason = before.pace == PACE_FULL ? reason_to_give_way(pacer, model, index)
                                          : reason_to_stay(pacer, model, index);
    /* What the load took must not count once it has ended. */
    if (reason == REASON_OWN_LOAD)
        pacer->loaded_ns = now_ns;
    else if (before.reason == REASON_OWN_LOAD && now_ns - pacer->loaded_ns < LOAD_FADES_NS)
        reason = REASON_OWN_LOAD;
    if (reason == REASON_OWN_LOAD)
        pacer->count = 0;

    const enum pace pace =
        reason == REASON_FREE || reason == REASON_OWN_LOAD ? PACE_FULL : PACE_GENTLE;
    if (pace != before.pace) {
        if (pace == PACE_GENTLE)
            pacer->patience_ns = now_ns - pacer->changed_ns < RELAPSE_NS
                                     ? MIN(2 * pacer->patience_ns, PATIENCE_MAX_NS)
                                     : PATIENCE_NS;
        pacer->changed_ns = before.reason == REASON_UNTRIED ? -NEVER : now_ns;
        pacer->count = 0;
    }
    pacer->state.pace = pace;
    pacer->state.reason = reason;
    /* A program that only draws loses nothing to copies over the link. */
    const bool only_draws = reason == REASON_TAKES_GPU && !may_hide_computing(model, gpu) &&
                            !link_is_needed(gpu, now_ns, pacer->patience_ns);
    pacer->restraint = pace == PACE_FULL ? RESTRAIN_NOTHING
                       : only_draws      ? RESTRAIN_D2D
                                         : RESTRAIN_ALL;
    name_program(&pacer->state, &before, model, index);
    return reason != before.reason || pacer->state.process.pid != before.process.pid;
}
