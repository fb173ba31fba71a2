#include "engine/run/conductor.h"

/* A pass that gave no job, or whose last stage was refused, lasts at least this long. Otherwise
 * such passes would repeat in a busy loop. */
#define PASS_MIN_NS (100 * NS_PER_MS)
/* A load's process has to start and make its context. */
#define LOAD_START_NS (1500 * NS_PER_MS)

static void give_job(struct conductor *conductor, int index, struct job job)
{
    struct worker_slot *slot = &conductor->slots[index];
    if (!slot->worker || slot->hung)
        return;
    job.id = ++conductor->jobs_given;
    job.generation = conductor->generation;
    job.force = slot->force;
    if (index != HOST_SLOT)
        job.node = gpu_resolve_node(&conductor->model.gpus[index]->info, &conductor->model.machine,
                                    job.spec.node);
    slot->job = job;
    slot->busy = true;
    slot->sampling_since_ns = NEVER;
    slot->undelivered = true;
}

/* Pushes each worker's newest job to it. A worker in a long driver call takes no jobs, so its ring
 * may be full. The push is then tried again later, and a newer job may replace this one. */
static void deliver_jobs(struct conductor *conductor)
{
    for (int i = 0; i < WORKER_SLOT_COUNT; i++) {
        struct worker_slot *slot = &conductor->slots[i];
        if (slot->undelivered && ring_push(slot->worker->jobs, &slot->job)) {
            slot->undelivered = false;
            actor_wake(&slot->worker->actor);
        }
    }
}

void schedule_send_results(struct conductor *conductor)
{
    conductor->results_sent_ns = machine_now(conductor->machine);
    for (struct event event; tally_take(&conductor->tally, &event);)
        conductor_emit(conductor, event);
}

/* Whether the work under way can go on unchanged under the new settings. */
static bool work_stands(const struct settings *old, const struct settings *now)
{
    const bool one_gpu = bit_has(EXPERIMENTS_OF_ONE_GPU, (int)now->experiment);
    return settings_copy_alike(old, now) && old->experiment == now->experiment &&
           old->paused == now->paused && old->load == now->load && old->load_gpu == now->load_gpu &&
           old->from_bytes == now->from_bytes && old->to_bytes == now->to_bytes &&
           old->waited == now->waited && old->hot == now->hot &&
           old->kernel_percent == now->kernel_percent && (!one_gpu || old->gpu == now->gpu);
}

static void expect_load(struct conductor *conductor, const struct settings *now)
{
    const struct settings *old = &conductor->settings;
    if (now->load == LOAD_NONE)
        conductor->load_due_ns = 0;
    else if (!conductor->load_due_ns || old->load != now->load || old->load_gpu != now->load_gpu)
        conductor->load_due_ns = machine_now(conductor->machine) + LOAD_START_NS;
}

void schedule_apply(struct conductor *conductor, struct settings settings, bool restart)
{
    const uint64_t gpus = conductor->model.gpu_set;
    if (!bit_has(gpus, settings.gpu))
        settings.gpu = MAX(bit_next(gpus, 0), 0);
    if (!bit_has(gpus, settings.load_gpu))
        settings.load_gpu = settings.gpu;
    if (!gpus && settings.load != LOAD_HOST)
        settings.load = LOAD_NONE;
    restart = restart || !work_stands(&conductor->settings, &settings);
    if (restart)
        schedule_send_results(conductor);
    expect_load(conductor, &settings);
    const bool begins_auto = settings.pace == PACE_AUTO &&
                             (conductor->settings.pace != PACE_AUTO || !conductor->model.ready);
    conductor->settings = settings;
    conductor->load_kept_ns = -NEVER;
    conductor_emit(conductor,
                   (struct event){EVENT_SETTINGS, -1, .change = {settings, conductor->request}});
    FOR_EACH_BIT (gpu, begins_auto ? gpus : 0) {
        pacer_begin(&conductor->slots[gpu].pacer, &conductor->model, gpu);
        conductor_tell_pace(conductor, gpu);
    }
    if (!restart)
        return;

    conductor->generation++;
    tally_clear(&conductor->tally);
    for (int i = 0; i < WORKER_SLOT_COUNT; i++) {
        conductor->slots[i].link_asked = false;
        if (conductor->slots[i].busy)
            give_job(conductor, i, (struct job){.kind = JOB_REST});
    }
    conductor->plan.pass = -1;
    conductor->next_stage = conductor->plan.count;
    conductor->stage = (struct stage){0};
    conductor->finished = settings.paused;
    conductor->began_ns = machine_now(conductor->machine);
    conductor->monitor.calls_roll = settings.experiment == EXPERIMENT_DOCTOR;
    conductor->monitor.resting = settings.paused;
    conductor->monitor.wants_traffic = settings.pace == PACE_WATCH && !settings.paused;
    if (conductor->monitor.wants_traffic)
        actor_wake(&conductor->monitor.actor);
}

/* Replaces refused settings with the last ones that worked, or else the defaults, or else a quarter
 * of the size, down to 1 MiB. False if there is nothing left to try. */
static bool find_fallback(struct conductor *conductor, struct settings *settings)
{
    const struct settings refused = *settings;
    const bool remembers =
        conductor->has_last_good && !settings_copy_alike(&conductor->last_good, settings);
    const struct settings good = remembers ? conductor->last_good : settings_default();
    conductor->has_last_good = false;
    settings->memory = good.memory;
    settings->engine = good.engine;
    settings->size_bytes = remembers ? good.size_bytes : MIN(good.size_bytes, refused.size_bytes);
    if (remembers) {
        settings->directions = good.directions;
        settings->node = good.node;
    }
    if (settings_copy_alike(settings, &refused) && settings->size_bytes > MIB)
        settings->size_bytes = MAX(settings->size_bytes / 4, MIB);
    return !settings_copy_alike(settings, &refused);
}

void schedule_refused(struct conductor *conductor, int gpu, const struct fault *fault)
{
    struct settings settings = conductor->settings;
    conductor->stage_refused = true;
    if (conductor->stage.decisive && !conductor->config.headless) {
        if (!find_fallback(conductor, &settings)) {
            conductor_emit(conductor,
                           (struct event){EVENT_STATUS, gpu, .status = {GPU_FAILED, *fault}});
            return;
        }
        schedule_apply(conductor, settings, true);
    }
    conductor_emit(conductor, (struct event){EVENT_NOTICE, gpu, .notice = *fault});
}

static void tell_progress(struct conductor *conductor)
{
    const struct progress progress = {conductor->plan.pass, (int32_t)conductor->next_stage,
                                      (int32_t)conductor->plan.count, conductor->finished};
    if (conductor->settings.experiment != EXPERIMENT_LIVE || conductor->config.headless)
        conductor_emit(conductor, (struct event){EVENT_PROGRESS, -1, .progress = progress});
}

static void start_stage(struct conductor *conductor)
{
    tell_progress(conductor);
    const struct stage *stage = &conductor->plan.stages[conductor->next_stage++];
    const uint64_t working = model_working_gpus(&conductor->model);
    struct job job = stage->job;
    conductor->stage = *stage;
    conductor->stage_refused = false;
    if (conductor->settings.experiment == EXPERIMENT_DOCTOR)
        conductor->monitor.wants_traffic = job.kind == JOB_REST;
    job.synchronised = job.spec.together && bit_count(stage->gpus & working) > 1;
    if (job.kind == JOB_HOST)
        give_job(conductor, HOST_SLOT, job);
    FOR_EACH_BIT (gpu, stage->gpus & working) {
        const bool to_peer = bit_has(job.directions, DIRECTION_PEER);
        if (to_peer && job.spec.both_ways)
            job.spec.peer = bit_next(stage->gpus & ~BIT(gpu), 0);
        if (!to_peer || bit_has(working, job.spec.peer))
            give_job(conductor, gpu, job);
    }
}

static bool anyone_busy(const struct conductor *conductor)
{
    for (int i = 0; i < WORKER_SLOT_COUNT; i++)
        if (conductor->slots[i].busy)
            return true;
    return false;
}

/* Plans the next pass. False if it is too soon (see PASS_MIN_NS), or the experiment has ended. */
static bool start_pass(struct conductor *conductor)
{
    struct plan *plan = &conductor->plan;
    const int64_t now_ns = machine_now(conductor->machine);
    const bool idle_pass =
        conductor->stage_refused || conductor->jobs_given == conductor->jobs_before_pass;
    if (plan->pass >= 0 && idle_pass && now_ns - conductor->pass_began_ns < PASS_MIN_NS)
        return false;
    plan->pass += plan->pass < INT32_MAX;
    plan->gpus = model_working_gpus(&conductor->model);
    plan->elapsed_ns = now_ns - conductor->began_ns;
    plan->load_due_in_ns = conductor->load_due_ns - now_ns;
    plan_make(plan);
    conductor->next_stage = 0;
    conductor->pass_began_ns = now_ns;
    conductor->jobs_before_pass = conductor->jobs_given;
    conductor->finished = plan->count == 0;
    if (conductor->finished)
        tell_progress(conductor);
    return !conductor->finished;
}

void schedule_advance(struct conductor *conductor)
{
    while (!conductor->finished && !anyone_busy(conductor) && conductor_has_room(conductor)) {
        const bool prompt =
            conductor->settings.experiment != EXPERIMENT_LIVE || conductor->config.headless;
        if (prompt)
            schedule_send_results(conductor);
        if (conductor->stage.decisive && !conductor->stage_refused) {
            conductor->last_good = conductor->settings;
            conductor->has_last_good = true;
        }
        if (conductor->next_stage == conductor->plan.count && !start_pass(conductor))
            break;
        start_stage(conductor);
    }
    deliver_jobs(conductor);
}
