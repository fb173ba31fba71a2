/* The experiments on one GPU's copies: Sizes, Latency, Stalls and Overlap. */
#include "engine/experiments/plan.h"
#include "engine/model/curve.h"

/* The first pass of Sizes is rough, to have a curve within a second. */
#define ROUGH_SEGMENT_NS (2 * NS_PER_MS)
#define LATENCY_NS (2 * NS_PER_S)

static void add_sizes(struct plan *plan, uint64_t gpus, struct job job, const uint64_t *sizes,
                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        job.reserve_bytes = MAX(job.reserve_bytes, sizes[i]);
    /* A size's samples are spread over sweeps, so that a passing disturbance cannot take them all.
     */
    const size_t sweeps = count > 1 ? job.samples : 1;
    job.samples /= (uint32_t)sweeps;
    FOR_EACH_BIT (gpu, gpus) {
        for (size_t i = 0; i < sweeps * count; i++) {
            job.spec.size_bytes = sizes[i % count];
            plan_add(plan, BIT(gpu), job);
        }
    }
}

void plan_sizes(struct plan *plan)
{
    const struct engine_config *config = plan->config;
    if (!plan_goes_on(plan, config->headless ? 1 : 2))
        return;
    uint64_t range[CURVE_POINTS];
    const size_t count = curve_sizes(plan->settings, range);
    struct job job = plan_job(plan);
    job.spec.waited = plan->settings->waited;
    job.spec.hot = plan->settings->hot;
    /* Programs pin a buffer to use it again, and the CPU's cache then helps small copies. */
    job.reuses_locked = true;
    job.host_clock = config->host_clock;
    job.samples = config->sizes ? 3 : 5;
    if (config->size_count > CURVE_POINTS)
        job.segment_ns = ROUGH_SEGMENT_NS;
    if (!config->headless) {
        job.samples = 1;
        job.segment_ns = plan->pass == 0 ? ROUGH_SEGMENT_NS : SEGMENT_NS;
    }
    /* The chosen kind of memory goes first. */
    const uint64_t memories = plan_memories(plan, CURVE_USUAL_MEMORIES);
    for (int i = 0; i < MEMORY_COUNT; i++) {
        job.spec.memory = (enum memory_kind)(((int)plan->settings->memory + i) % MEMORY_COUNT);
        if (bit_has(memories, (int)job.spec.memory))
            add_sizes(plan, plan_focus(plan), job, config->sizes ? config->sizes : range,
                      config->sizes ? config->size_count : count);
    }
}

void plan_latency(struct plan *plan)
{
    const uint64_t gpus = plan_focus(plan);
    struct job job = plan_job(plan);
    job.spec.both_ways = false;
    if (!gpus || !(plan->config->headless ? plan->pass == 0 : plan_goes_on(plan, 1)))
        return;
    if (plan->pass == 0)
        plan_prepare(plan, gpus, job)->decisive = true;
    job.kind = JOB_LATENCY;
    job.duration_ns =
        plan->config->duration_ns ? plan->config->duration_ns / bit_count(gpus) : LATENCY_NS;
    plan_add_each(plan, gpus, job);
}

void plan_stalls(struct plan *plan)
{
    const uint64_t direction_set = plan_job(plan).directions;
    const uint32_t sweeps = bit_count(direction_set) == 1 ? 12 : 6;
    const uint64_t gpus = plan_focus(plan);
    const int64_t duration_ns = plan->config->headless ? plan->config->duration_ns : 0;
    struct job job = plan_sweeps(plan, direction_set, duration_ns ? 1 : sweeps);
    if (!gpus || !(plan->config->headless ? plan->pass == 0 : plan_goes_on(plan, 1)))
        return;
    job.duration_ns = duration_ns / bit_count(gpus);
    if (plan->pass == 0)
        plan_prepare(plan, gpus, job);
    plan_add_each(plan, gpus, job);
}

void plan_overlap(struct plan *plan)
{
    struct job job = plan_job(plan);
    job.spec.both_ways = false;
    job.spec.engine = ENGINE_DMA;
    job.directions = BIT(DIRECTION_D2H);
    job.kernel_percent = plan->settings->kernel_percent;
    if (!plan_goes_on(plan, 1))
        return;
    if (plan->pass == 0)
        plan_prepare(plan, plan_focus(plan), job)->decisive = true;
    job.kind = JOB_OVERLAP;
    plan_add_each(plan, plan_focus(plan), job);
}
