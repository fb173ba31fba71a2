#include "engine/experiments/plan.h"

#include "engine/measure/stall_meter.h"

#include <stdlib.h>

void plan_make(struct plan *plan)
{
    static void (*const planners[EXPERIMENT_COUNT])(struct plan *) = {
        [EXPERIMENT_LIVE] = plan_live,       [EXPERIMENT_SIZES] = plan_sizes,
        [EXPERIMENT_LATENCY] = plan_latency, [EXPERIMENT_OVERLAP] = plan_overlap,
        [EXPERIMENT_HOST] = plan_host,       [EXPERIMENT_PEERS] = plan_peers,
        [EXPERIMENT_DOCTOR] = plan_doctor,   [EXPERIMENT_STALLS] = plan_stalls,
        [EXPERIMENT_RANKING] = plan_ranking, [EXPERIMENT_TRACE] = plan_trace,
    };
    const struct settings *settings = plan->settings;
    free(plan->stages);
    plan->stages = NULL;
    plan->count = 0;
    if (settings->pace == PACE_WATCH && settings->experiment != EXPERIMENT_LIVE) {
        if (plan->pass == 0)
            plan_add(plan, plan->gpus, (struct job){.kind = JOB_CLOSE});
        return;
    }
    /* Live's graphs go on while a load starts, since they are there to show it. */
    const bool draws = settings->experiment == EXPERIMENT_LIVE && !plan->config->headless;
    if (plan->pass == 0 && plan->load_due_in_ns > 0 && !draws)
        plan_add(plan, plan->gpus,
                 (struct job){.kind = JOB_REST, .duration_ns = plan->load_due_in_ns});
    if (plan->gpus || settings->experiment == EXPERIMENT_HOST)
        planners[settings->experiment](plan);
}

struct job plan_job(const struct plan *plan)
{
    struct job job = {
        .kind = JOB_SAMPLE,
        .spec = copy_spec_from(plan->settings, DIRECTION_H2D),
        .directions = plan->settings->directions,
        .samples = 3,
        .segment_ns = SEGMENT_NS,
        .gives_way = !plan->config->headless,
    };
    job.spec.pace = PACE_FULL;
    if (job.spec.both_ways)
        job.directions = DIRECTIONS_HOST;
    return job;
}

struct job plan_sweeps(const struct plan *plan, uint64_t direction_set, uint32_t sweeps)
{
    struct job job = plan_job(plan);
    job.kind = JOB_STALLS;
    job.spec = link_spec(plan->settings, DIRECTION_H2D, NODE_NEAR);
    job.spec.size_bytes = STALL_COPY_MAX_BYTES;
    job.directions = direction_set;
    job.samples = sweeps;
    return job;
}

struct stage *plan_add(struct plan *plan, uint64_t gpus, struct job job)
{
    APPEND(plan->stages, plan->count, (struct stage){.job = job, .gpus = gpus});
    return &plan->stages[plan->count - 1];
}

void plan_add_each(struct plan *plan, uint64_t gpus, struct job job)
{
    FOR_EACH_BIT (gpu, gpus)
        plan_add(plan, BIT(gpu), job);
}

struct stage *plan_prepare(struct plan *plan, uint64_t gpus, struct job job)
{
    job.kind = JOB_PREPARE;
    return plan_add(plan, gpus, job);
}

void plan_add_together(struct plan *plan, uint64_t gpus, struct job job)
{
    job.spec.together = job.spec.peer < 0;
    /* Ask for just one sample, so that the duration ends the job on all GPUs at once. A GPU that
     * went on for more samples would have the shared PCIe lanes to itself. */
    job.samples = 1;
    job.duration_ns =
        MAX(job.duration_ns, direction_window_ns(job.spec.size_bytes) * bit_count(job.directions));
    plan_prepare(plan, gpus, job);
    plan_add(plan, gpus, job);
}

void plan_add_peer(struct plan *plan, uint64_t gpus, int to)
{
    struct job job = plan_job(plan);
    job.spec = peer_spec(plan->settings, to, bit_count(gpus) == 2);
    job.directions = BIT(DIRECTION_PEER);
    if (job.spec.both_ways)
        plan_prepare(plan, gpus, job);
    plan_add(plan, gpus, job);
}

void plan_add_host(struct plan *plan, int32_t node, int32_t threads, uint64_t kernels)
{
    /* An even number of passes, since they alternate between two kinds of store. */
    plan_add(plan, 0,
             (struct job){.kind = JOB_HOST,
                          .node = node,
                          .threads = threads,
                          .kernels = kernels,
                          .samples = threads == 1 ? 4 : 8});
}

bool plan_goes_on(const struct plan *plan, int enough)
{
    if (!plan->config->headless)
        return model_pace(plan->model, plan->settings->gpu) == PACE_FULL || plan->pass < enough;
    if (plan->config->duration_ns)
        return plan->pass == 0 || plan->elapsed_ns < plan->config->duration_ns;
    return plan->pass < enough;
}

uint64_t plan_focus(const struct plan *plan)
{
    return plan->config->headless ? plan->gpus : plan->gpus & BIT(plan->settings->gpu);
}

uint64_t plan_memories(const struct plan *plan, uint64_t usual)
{
    uint64_t possible = 0;
    FOR_EACH_BIT (memory, plan->config->memories ? plan->config->memories
                                                 : usual | BIT(plan->settings->memory)) {
        struct settings tried = *plan->settings;
        struct fault unused;
        tried.memory = (enum memory_kind)memory;
        /* A kind that was asked for by name is tried, so that its refusal is told. */
        const bool named =
            plan->config->memories != BIT(MEMORY_COUNT) - 1 &&
            (bit_has(plan->config->memories, memory) || tried.memory == plan->settings->memory);
        if (settings_check(&tried, &unused) &&
            (named || machine_has_memory(&plan->model->machine, tried.memory, &unused)))
            possible |= BIT(memory);
    }
    return possible;
}
