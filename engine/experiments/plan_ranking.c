/* Every way of copying at one size. Each pass goes through all of them, so that drift is shared out
 * and shows as noise. */
#include "engine/experiments/plan.h"

/* The first pass is rough, to have a whole table soon. */
#define ROUGH_SEGMENT_NS (3 * NS_PER_MS)
enum { HEADLESS_PASSES = 3, WAYS_MAX = MEMORY_COUNT * ENGINE_COUNT + ENGINE_COUNT };

static bool can_work(const struct plan *plan, enum memory_kind memory, enum copy_engine engine)
{
    struct settings tried = *plan->settings;
    struct fault unused;
    tried.memory = memory;
    tried.engine = engine;
    tried.directions = plan->config->headless ? tried.directions : DIRECTIONS_ALL;
    /* An engine that was asked for by name is tried, so that its refusal is told. */
    const bool named = plan->config->engines && plan->config->engines != BIT(ENGINE_COUNT) - 1;
    const bool exists = memory == plan->settings->memory ||
                        machine_has_memory(&plan->model->machine, memory, &unused);
    return exists && settings_check(&tried, &unused) &&
           (named || !engine_traits[engine].batches || plan->model->machine.has_batch);
}

/* Beside a program that works in frames, a short sample meets a whole frame or none. */
static bool is_alone(const struct plan *plan)
{
    bool alone = plan->settings->load == LOAD_NONE;
    FOR_EACH_BIT (gpu, plan_focus(plan))
        alone &=
            plan->model->gpus[gpu]->processes.known && !plan->model->gpus[gpu]->processes.count;
    return alone;
}

/* Lists a job for each way, a kind of memory at a time, so that each buffer is made once. Host
 * memory plays no part in D2D, so that goes with pinned memory, which suits every engine. */
static size_t list_ways(const struct plan *plan, struct job job, uint64_t memories,
                        uint64_t engines, struct job ways[static WAYS_MAX])
{
    const uint64_t all = job.directions;
    size_t count = 0;
    job.times_calls = true;
    for (int memory = 0; memory <= MEMORY_COUNT; memory++) {
        const bool within = memory == MEMORY_COUNT;
        job.spec.memory = within ? MEMORY_PINNED : (enum memory_kind)memory;
        job.directions = all & (within                      ? BIT(DIRECTION_D2D)
                                : bit_has(memories, memory) ? DIRECTIONS_HOST
                                                            : 0);
        job.whole_frames = within && !is_alone(plan);
        FOR_EACH_BIT (engine, job.directions ? engines : 0) {
            job.spec.engine = (enum copy_engine)engine;
            if (can_work(plan, job.spec.memory, job.spec.engine))
                ways[count++] = job;
        }
    }
    return count;
}

void plan_ranking(struct plan *plan)
{
    struct job ways[WAYS_MAX];
    struct job job = plan_job(plan);
    if (!plan_goes_on(plan, 2))
        return;
    job.spec.both_ways = false;
    job.directions = DIRECTIONS_ALL;
    job.segment_ns = plan->pass == 0 ? ROUGH_SEGMENT_NS : SEGMENT_NS;
    const size_t count = list_ways(plan, job, BIT(MEMORY_COUNT) - 1, BIT(ENGINE_COUNT) - 1, ways);
    for (size_t i = 0; i < count; i++)
        plan_add_each(plan, plan_focus(plan), ways[i]);
}

void plan_measure_ways(struct plan *plan, struct job job)
{
    const struct engine_config *config = plan->config;
    struct job ways[WAYS_MAX];
    if (plan->pass >= HEADLESS_PASSES)
        return;
    const size_t count =
        list_ways(plan, job, config->memories ? config->memories : BIT(plan->settings->memory),
                  config->engines, ways);
    for (size_t i = 0; i < count; i++) {
        ways[i].segment_ns = SEGMENT_NS / 2;
        ways[i].duration_ns = config->duration_ns / HEADLESS_PASSES / (int64_t)count /
                              (job.spec.together ? 1 : bit_count(plan->gpus));
        if (job.spec.together)
            plan_add_together(plan, plan->gpus, ways[i]);
        else
            plan_add_each(plan, plan->gpus, ways[i]);
    }
}
