/* The Live view, and `measure`. */
#include "engine/experiments/plan.h"

/* With several GPUs, each is measured alone for a lease of 90 ms. That gives several samples of
 * each direction, and each of four GPUs still gets nearly three leases a second. */
#define LEASE_NS (90 * NS_PER_MS)
#define WATCH_NS NS_PER_S
/* `measure` repeats a direction while its p5 and p95 differ by more than 5% of the median, for at
 * most three passes in all. */
#define AGREEMENT 0.05
enum { MEASURE_MAX_PASSES = 3 };
/* Without a duration `measure` should finish quickly, so its segments are 5 ms. That still spans
 * two of the GPU's time slices. */
#define QUICK_SEGMENT_NS (SEGMENT_NS / 2)

/* The job, for only the directions whose samples still disagree. */
static struct job what_is_unsettled(const struct plan *plan, int gpu, struct job job)
{
    struct copy_spec spec = job.spec;
    uint64_t unsettled = 0;
    FOR_EACH_BIT (direction, job.directions) {
        spec.direction = (enum direction)direction;
        const struct result *result = model_result(plan->model, gpu, EXPERIMENT_LIVE, &spec);
        if (result && result->p95 - result->p5 > AGREEMENT * result->gb_per_s)
            unsettled |= BIT(direction);
    }
    job.directions = unsettled && spec.both_ways ? job.directions : unsettled;
    return job;
}

static void plan_measure(struct plan *plan, struct job job)
{
    const int64_t duration_ns = plan->config->duration_ns;
    const uint64_t memories = plan_memories(plan, 0);
    if (plan->pass >= (duration_ns || job.spec.together ? 1 : MEASURE_MAX_PASSES))
        return;
    FOR_EACH_BIT (memory, memories) {
        job.spec.memory = (enum memory_kind)memory;
        job.duration_ns = duration_ns / bit_count(memories);
        job.segment_ns = duration_ns ? SEGMENT_NS : QUICK_SEGMENT_NS;
        job.samples = duration_ns ? 1 : job.samples;
        if (job.spec.together) {
            plan_add_together(plan, plan->gpus, job);
            continue;
        }
        job.duration_ns /= bit_count(plan->gpus);
        if (plan->pass == 0 && bit_count(plan->gpus) > 1)
            plan_prepare(plan, plan->gpus, job);
        FOR_EACH_BIT (gpu, plan->gpus) {
            const struct job own = plan->pass == 0 ? job : what_is_unsettled(plan, gpu, job);
            if (own.directions)
                plan_add(plan, BIT(gpu), own);
        }
    }
}

void plan_live(struct plan *plan)
{
    const struct engine_config *config = plan->config;
    struct job job = plan_job(plan);
    job.spec.pace = plan->settings->pace;
    job.spec.together = plan->settings->together;
    job.probes = true;
    if (job.spec.pace == PACE_WATCH) {
        const int64_t bounded_ns = config->duration_ns ? config->duration_ns : WATCH_NS;
        job.kind = JOB_CLOSE;
        job.duration_ns = config->headless ? bounded_ns : NEVER;
        if (plan->pass == 0)
            plan_add(plan, plan->gpus, job);
    } else if (config->headless && bit_count(config->engines) > 1) {
        plan_measure_ways(plan, job);
    } else if (config->headless) {
        plan_measure(plan, job);
    } else {
        if (plan->pass == 0)
            plan_prepare(plan, plan->gpus, job)->decisive = true;
        const bool at_once = job.spec.together || bit_count(plan->model->gpu_set) == 1;
        job.samples = 1;
        job.duration_ns = at_once ? NEVER : LEASE_NS;
        job.is_lease = !at_once;
        FOR_EACH_BIT (gpu, at_once ? 1 : plan->gpus)
            plan_add(plan, at_once ? plan->gpus : BIT(gpu), job)->decisive = true;
    }
}
