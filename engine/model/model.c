#include "engine/model/model.h"

#include "engine/model/cards.h"
#include "engine/model/fold.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The displayed rate is an exponential moving average with this time constant: steady enough to
 * read, yet quick to follow a change. */
#define SMOOTHING_NS (300.0 * NS_PER_MS)
/* Other programs' traffic comes in bursts, so it needs longer. */
#define WATCH_SMOOTHING_NS (2.0 * NS_PER_S)
/* So do D2D's bursts at gentle pace. A shift starts the average afresh. */
#define BURST_SMOOTHING_NS (2.0 * NS_PER_S)

void model_init(struct model *model, bool keeps_history)
{
    memset(model, 0, sizeof *model);
    model->keeps_history = keeps_history;
    model->settings = model->live_settings = settings_default();
}

void model_finish(struct model *model)
{
    FOR_EACH_BIT (gpu, model->gpu_set) {
        for (int series = 0; series < SERIES_COUNT; series++)
            free(model->gpus[gpu]->histories[series]);
        free(model->gpus[gpu]->slow);
        free(model->gpus[gpu]->sweeps);
        free(model->gpus[gpu]);
    }
    free(model->results);
    free(model->result_slots);
    free(model->markers);
    free(model->shifts);
    trace_destroy(model->trace);
    model_init(model, model->keeps_history);
}

static void restart_rate(struct live_rate *rate, int64_t now_ns)
{
    *rate = (struct live_rate){.gb_per_s = NAN,
                               .cpu_cores = NAN,
                               .last_gb_per_s = NAN,
                               .last_ns = now_ns,
                               .former.gb_per_s = NAN,
                               .restarted_from_gb_per_s = NAN,
                               .unloaded_gb_per_s = NAN};
}

static void fold_gpu(struct model *model, const struct event *event)
{
    if (event->gpu < 0 || event->gpu >= GPU_MAX)
        return;
    if (!model->gpus[event->gpu]) {
        struct gpu_model *gpu = allocate(1, sizeof *gpu);
        gpu->telemetry = telemetry_unknown();
        gpu->buffers.node = NODE_UNKNOWN;
        gpu->condition = condition_unknown();
        for (int i = 0; i < LIVE_DIRECTION_COUNT; i++)
            restart_rate(&gpu->rates[i], model->now_ns);
        model->gpus[event->gpu] = gpu;
        model->gpu_set |= BIT(event->gpu);
    }
    model->gpus[event->gpu]->info = event->info;
    card_correct(&model->gpus[event->gpu]->info);
}

static void interrupt_rates(struct gpu_model *gpu, int64_t now_ns)
{
    for (int i = 0; i < LIVE_DIRECTION_COUNT; i++) {
        gpu->rates[i].unbroken = false;
        gpu->rates[i].last_ns = now_ns;
    }
}

static enum load_kind load_on(const struct settings *settings, int gpu)
{
    return load_bears_on(settings, gpu) ? settings->load : LOAD_NONE;
}

/* Whether a direction's rate should be the same under both. The paces that copy agree. */
static bool reads_alike(const struct settings *old, struct settings now, enum direction direction)
{
    if (old->pace != PACE_WATCH && now.pace != PACE_WATCH)
        now.pace = old->pace;
    if (direction == DIRECTION_D2D) {
        now.memory = old->memory;
        now.node = old->node;
    }
    return settings_copy_alike(old, &now);
}

/* Follows new settings in Live. The level is kept for comparison if both make such copies. */
static void change_rate(const struct model *model, int gpu, enum direction direction,
                        const struct settings *now)
{
    const struct settings *old = &model->live_settings;
    struct live_rate *rate = &model->gpus[gpu]->rates[direction];
    const struct live_rate before = *rate;
    const bool by_setting = !reads_alike(old, *now, direction);
    if (by_setting)
        restart_rate(rate, model->now_ns);
    if (!by_setting && load_on(now, gpu) == before.levels.load)
        return;
    rate->samples = 0;
    if (old->pace != PACE_WATCH && now->pace != PACE_WATCH &&
        bit_has(settings_directions(now), (int)direction))
        rate->levels = before.levels;
    levels_restart(&rate->levels, model->now_ns, by_setting, load_on(now, gpu), old, now);
    const double carried =
        rate->levels.carried.gb_per_s > 0 ? rate->levels.carried.gb_per_s : (double)NAN;
    rate->restarted_from_gb_per_s = carried;
    if (by_setting)
        rate->former = (struct former_rate){
            carried, settings_difference(now, &rate->levels.carried.settings, false)};
    else if (before.levels.load == LOAD_NONE)
        rate->unloaded_gb_per_s = carried;
}

/* The levels wait for Live to come back, but a dip that has only just begun is told now. */
static void leave_live(struct model *model, int gpu, enum direction direction)
{
    struct live_rate *rate = &model->gpus[gpu]->rates[direction];
    struct level_change step;
    if (levels_flush(&rate->levels, &step))
        shifts_add(model, gpu, direction, &step);
    const struct live_rate before = *rate;
    restart_rate(rate, model->now_ns);
    rate->levels = before.levels;
    rate->shift_number = before.shift_number;
}

/* Each stage of `measure` may copy in another way, which no event of settings announces. */
static void forget_levels(struct model *model)
{
    const struct settings *settings = &model->settings;
    FOR_EACH_BIT (gpu, model->gpu_set) {
        FOR_EACH (struct live_rate, rate, model->gpus[gpu]->rates, LIVE_DIRECTION_COUNT) {
            rate->levels = (struct levels){0};
            levels_restart(&rate->levels, model->now_ns, true, load_on(settings, gpu), settings,
                           settings);
        }
    }
}

static void fold_settings(struct model *model, const struct settings_change *change)
{
    const struct settings *old = &model->settings;
    const struct settings *now = &change->settings;
    const bool restarts =
        !reads_alike(old, *now, DIRECTION_H2D) || old->experiment != now->experiment;
    markers_from_settings(model, now);
    FOR_EACH_BIT (index, model->gpu_set) {
        struct gpu_model *gpu = model->gpus[index];
        if (old->paused != now->paused)
            interrupt_rates(gpu, model->now_ns);
        for (int i = 0; i < LIVE_DIRECTION_COUNT; i++) {
            if (now->experiment == EXPERIMENT_LIVE)
                change_rate(model, index, (enum direction)i, now);
            else if (old->experiment == EXPERIMENT_LIVE)
                leave_live(model, index, (enum direction)i);
        }
        if (restarts)
            gpu->notice_ns = 0;
    }
    if (restarts) {
        model->progress = (struct progress){0};
        model->notice_ns = 0;
        model->changed_ns = model->now_ns;
    }
    if (now->experiment == EXPERIMENT_LIVE)
        model->live_settings = *now;
    model->settings = *now;
    model->request = change->request;
    model->ready = true;
}

/* The value has held from `since_ns` until now. */
static void add_to_history(const struct model *model, struct gpu_model *gpu, enum series_id series,
                           int64_t since_ns, double value)
{
    if (!gpu->histories[series])
        gpu->histories[series] = history_create();
    history_add(gpu->histories[series], since_ns, model->now_ns, value);
}

static void fold_sample(struct model *model, int index, const struct sample *sample)
{
    struct gpu_model *gpu = model->gpus[index];
    const enum pace pace = model_pace(model, index);
    if ((int)sample->direction >= LIVE_DIRECTION_COUNT || sample->elapsed_ns <= 0)
        return;
    struct live_rate *rate = &gpu->rates[sample->direction];
    const double gb_per_s = sample_gb_per_s(sample);
    const int64_t since_ns = rate->last_ns;
    rate->last_gb_per_s = gb_per_s;
    rate->interval_ns = model->now_ns - since_ns;
    rate->last_ns = model->sampled_ns = model->now_ns;
    if (pace != PACE_WATCH)
        others_add_sample(&gpu->others, sample);
    if (model->settings.experiment != EXPERIMENT_LIVE)
        return;

    double smoothing_ns = pace == PACE_WATCH ? WATCH_SMOOTHING_NS : SMOOTHING_NS;
    if (sample->pace == PACE_GENTLE && sample->direction == DIRECTION_D2D)
        smoothing_ns = BURST_SMOOTHING_NS;
    /* Samples at full pace are far longer, and would outweigh the bursts that follow them. */
    const double kept =
        sample->pace == rate->last_pace ? exp(-(double)rate->interval_ns / smoothing_ns) : 0;
    rate->last_pace = sample->pace;
    rate->smooth_bytes = rate->smooth_bytes * kept + (double)sample->bytes;
    rate->smooth_ns = rate->smooth_ns * kept + (double)sample->elapsed_ns;
    rate->gb_per_s = rate->smooth_bytes / rate->smooth_ns;
    rate->cpu_cores = isnan(rate->cpu_cores)
                          ? sample->cpu_cores
                          : rate->cpu_cores * kept + sample->cpu_cores * (1 - kept);
    rate->peak_gb_per_s = fmax(rate->peak_gb_per_s, gb_per_s);
    rate->total_bytes += (double)sample->bytes;
    rate->total_ns += (double)sample->elapsed_ns;
    rate->recent[rate->samples++ % RECENT_SAMPLES] = (float)gb_per_s;
    if (!model->keeps_history)
        return;

    /* Directions and GPUs are measured one after another, so a sample is drawn over all the time
     * since this direction's previous one. After an interruption, if that is a second or more, it
     * covers only the time that its own copies took. */
    const bool held = rate->unbroken || rate->interval_ns < NS_PER_S;
    add_to_history(model, gpu, series_of(sample->direction),
                   held ? since_ns : MAX(since_ns, model->now_ns - sample->elapsed_ns), gb_per_s);
    rate->unbroken = true;
    if (pace == PACE_WATCH)
        return;
    struct level_change step;
    if (sample->direction != DIRECTION_BOTH &&
        levels_add(&rate->levels, model->now_ns, sample,
                   pace == PACE_GENTLE && sample->pace == PACE_AUTO, &step)) {
        shifts_add(model, index, sample->direction, &step);
        rate->samples = 0;
        if (sample->pace == PACE_GENTLE)
            rate->smooth_bytes = (rate->gb_per_s = step.after_gb_per_s) * rate->smooth_ns;
    }
}

static void fold_telemetry(struct model *model, int index, const struct telemetry *now)
{
    struct gpu_model *gpu = model->gpus[index];
    const struct telemetry before = gpu->telemetry;
    condition_follow(model, index, now);
    gpu->telemetry = *now;
    gpu->telemetry.throttles = condition_throttles(now);
    /* Most readings do not include PCIe traffic, so the last known values are kept. */
    if (isnan(now->to_gpu_gb_per_s)) {
        gpu->telemetry.to_gpu_gb_per_s = before.to_gpu_gb_per_s;
        gpu->telemetry.from_gpu_gb_per_s = before.from_gpu_gb_per_s;
    }
    const bool gentle = model->settings.experiment == EXPERIMENT_LIVE &&
                        model_pace(model, index) == PACE_GENTLE &&
                        model->now_ns - model->changed_ns >= UTILISATION_LAG_NS;
    others_observe(&gpu->others, model->now_ns, now, now->activity == ACTIVITY_QUIET || gentle,
                   now->activity != ACTIVITY_OTHER ||
                       model->settings.experiment == EXPERIMENT_LIVE);
    /* Readings come at least once a second, so a longer silence is left as a gap. */
    const int64_t since_ns = MAX(gpu->read_ns, model->now_ns - 3 * NS_PER_S / 2);
    for (int series = 0; model->keeps_history && series < SERIES_COUNT; series++)
        if (series_table[series].read && !isnan(series_table[series].read(gpu)))
            add_to_history(model, gpu, (enum series_id)series, since_ns,
                           series_table[series].read(gpu));
    gpu->read_ns = model->now_ns;
    shifts_revisit(model, index);
    slow_copies_judge(model, index);
}

static void fold_host(struct model *model, const struct host_result *result)
{
    for (size_t i = 0; i < model->host_count; i++) {
        struct host_result *row = &model->host[i];
        if (row->node == result->node && row->threads == result->threads &&
            row->kernel == result->kernel) {
            *row = row->gb_per_s > result->gb_per_s ? *row : *result;
            return;
        }
    }
    if (model->host_count < HOST_RESULT_MAX)
        model->host[model->host_count++] = *result;
}

/* Clears the figures that accumulate over a run, when their experiment starts again. */
static void forget_run(struct model *model)
{
    const enum experiment experiment = model->settings.experiment;
    const bool doctor = experiment == EXPERIMENT_DOCTOR;
    if (doctor)
        results_forget(model, EXPERIMENT_DOCTOR);
    if (doctor || experiment == EXPERIMENT_HOST)
        model->host_count = 0;
    FOR_EACH_BIT (index, model->gpu_set) {
        struct gpu_model *gpu = model->gpus[index];
        if (doctor || experiment == EXPERIMENT_LATENCY) {
            memset(gpu->latency, 0, sizeof gpu->latency);
            free(gpu->slow);
            gpu->slow = NULL;
        }
        if (doctor || experiment == EXPERIMENT_STALLS) {
            memset(gpu->stalls, 0, sizeof gpu->stalls);
            free(gpu->sweeps);
            gpu->sweeps = NULL;
        }
        if (experiment == EXPERIMENT_OVERLAP)
            memset(gpu->overlap, 0, sizeof gpu->overlap);
        if (doctor)
            condition_restart(&gpu->condition);
    }
}

static void fold_for_gpu(struct model *model, struct gpu_model *gpu, const struct event *event)
{
    switch (event->type) {
    case EVENT_STATUS:
        if (gpu->status.state != event->status.state)
            interrupt_rates(gpu, model->now_ns);
        markers_from_status(model, event->gpu, &event->status);
        gpu->status = event->status;
        break;
    case EVENT_NOTICE:
        gpu->notice = event->notice;
        gpu->notice_ns = MAX(model->now_ns, 1);
        break;
    case EVENT_BUFFERS: gpu->buffers = event->buffers; break;
    case EVENT_SAMPLE: fold_sample(model, event->gpu, &event->sample); break;
    case EVENT_PACE:
        markers_from_pace(model, event->gpu, &event->pace);
        gpu->pace = event->pace;
        break;
    case EVENT_TELEMETRY: fold_telemetry(model, event->gpu, &event->telemetry); break;
    case EVENT_USE:
        gpu->others.use = event->processes;
        gpu->others.use.from_counters = gpu->processes.from_counters;
        gpu->others.use_ns = model->now_ns;
        break;
    case EVENT_PROCESSES:
        markers_from_processes(model, event->gpu, &event->processes);
        gpu->processes = event->processes;
        break;
    case EVENT_CONDITION: gpu->condition = event->condition; break;
    case EVENT_RESULT: results_put(model, event->gpu, &event->result); break;
    case EVENT_LATENCY:
        if ((int)event->latency.spec.direction < LIVE_DIRECTION_COUNT)
            gpu->latency[event->latency.spec.direction] = event->latency;
        slow_copies_judge(model, event->gpu);
        break;
    case EVENT_SLOW: slow_copies_add(gpu, model->now_ns, &event->slow); break;
    case EVENT_SWEEP: sweeps_add(model, event->gpu, &event->sweep); break;
    case EVENT_STALLS:
        /* A report's first row for a direction is that of the program that took the most. */
        if ((int)event->stalls.direction < LIVE_DIRECTION_COUNT &&
            !gpu->stalls[event->stalls.direction].elapsed_ns)
            gpu->stalls[event->stalls.direction] = event->stalls;
        break;
    case EVENT_OVERLAP: gpu->overlap[event->overlap.row] = event->overlap; break;
    default: break;
    }
}

static void fold_for_machine(struct model *model, const struct event *event)
{
    switch (event->type) {
    case EVENT_MACHINE: model->machine = event->machine; break;
    case EVENT_SETTINGS: fold_settings(model, &event->change); break;
    case EVENT_STATUS: model->driver_fault = event->status.fault; break;
    case EVENT_NOTICE:
        model->notice = event->notice;
        model->notice_ns = MAX(model->now_ns, 1);
        break;
    case EVENT_HOST: fold_host(model, &event->host); break;
    case EVENT_PROGRESS:
        if (event->progress.pass == 0 && event->progress.stage == 0 && event->progress.stages > 0)
            forget_run(model);
        if (model->settings.experiment == EXPERIMENT_LIVE && event->progress.stage > 0 &&
            !event->progress.done)
            forget_levels(model);
        model->progress = event->progress;
        break;
    case EVENT_TICK:
        model->dropped = event->tick.dropped;
        FOR_EACH_BIT (gpu, event->tick.gap ? model->gpu_set : 0)
            interrupt_rates(model->gpus[gpu], model->now_ns);
        break;
    default: break;
    }
}

void model_fold(struct model *model, const struct event *event)
{
    if (event->type == EVENT_TICK && event->tick.gap)
        markers_from_gap(model, event);
    model->now_ns = MAX(model->now_ns, event->time_ns);
    trace_fold(model, event);
    if (event->type == EVENT_GPU)
        fold_gpu(model, event);
    else if (event->gpu < 0 || event->type == EVENT_MACHINE || event->type == EVENT_SETTINGS ||
             event->type == EVENT_HOST)
        fold_for_machine(model, event);
    else if (bit_has(model->gpu_set, event->gpu))
        fold_for_gpu(model, model->gpus[event->gpu], event);
}
