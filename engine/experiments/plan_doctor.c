/* What doctor measures. Pass 0 rests, to see what other programs are doing, and then probes each
 * link's rate. Pass 1 takes the measurements, with copy sizes chosen from that rate. */
#include "engine/experiments/doctor_steps.h"
#include "engine/experiments/plan.h"

/* The rest is longer than the 1.1 s for which utilisation still shows our own copies. */
#define QUIET_NS (1400 * NS_PER_MS)
#define LATENCY_NS (600 * NS_PER_MS)
/* Someone who names their copies has seen them go wrong, perhaps only every second or two. */
#define GIVEN_LATENCY_NS (4 * NS_PER_S)
/* Copying for this long gives enough telemetry readings to be sure that a link has slowed since the
 * probe. */
#define LINK_FALL_NS (1200 * NS_PER_MS)
/* The sweeps and the host's memory take about this long, and each GPU's other copies a third. */
#define LATER_STAGES_NS (900 * NS_PER_MS)
#define SMALLEST_JUDGED_BYTES (4 * MIB)
/* Copies are sized to take at most 3 ms, so that a sample of 10 ms holds a few. */
#define COPY_MAX_NS (3 * NS_PER_MS)

static struct job pinned_job(const struct plan *plan, uint64_t direction_set, uint64_t size_bytes)
{
    struct job job = plan_job(plan);
    job.spec = link_spec(plan->settings, DIRECTION_H2D, NODE_NEAR);
    job.spec.size_bytes = size_bytes;
    job.directions = direction_set;
    job.samples = 5;
    return job;
}

static uint64_t size_for(const struct plan *plan, int gpu)
{
    const double gb_per_s = plan->model->gpus[gpu]->rates[DIRECTION_H2D].last_gb_per_s;
    uint64_t size_bytes = 64 * MIB;
    while (size_bytes > SMALLEST_JUDGED_BYTES &&
           (double)size_bytes > gb_per_s * (double)COPY_MAX_NS)
        size_bytes /= 2;
    return size_bytes;
}

static void time_single_copies(struct plan *plan)
{
    const struct settings *settings = plan->settings;
    const struct settings usual = settings_default();
    const bool given = plan->config->copies_given || settings->size_bytes != usual.size_bytes ||
                       settings->memory != usual.memory || settings->directions != usual.directions;
    struct job job = pinned_job(plan, BIT(DIRECTION_H2D), SMALLEST_JUDGED_BYTES);
    if (given) {
        job.spec.size_bytes = settings->size_bytes;
        job.spec.memory = settings->memory;
        job.directions = plan_job(plan).directions;
    }
    job.kind = JOB_LATENCY;
    /* A duration is the whole run's, so what has been spent and what is to come are taken off. */
    const int gpus = bit_count(plan->gpus);
    const int64_t left_ns = plan->config->duration_ns - plan->elapsed_ns - LATER_STAGES_NS -
                            gpus * (LINK_FALL_NS + LATER_STAGES_NS / 3);
    const int64_t duration_ns = plan->config->duration_ns ? left_ns : given ? GIVEN_LATENCY_NS : 0;
    job.duration_ns = MAX(LATENCY_NS, duration_ns / gpus);
    plan_add_each(plan, plan->gpus, job);
}

static void examine(struct plan *plan, int gpu)
{
    struct job job = pinned_job(plan, DIRECTIONS_ALL, size_for(plan, gpu));
    job.check_all = true;
    job.samples = 9;
    job.duration_ns = plan->config->duration_ns ? LINK_FALL_NS : 0;
    plan_add(plan, BIT(gpu), job);

    if (plan->settings->size_bytes < SMALLEST_JUDGED_BYTES)
        plan_add(plan, BIT(gpu), pinned_job(plan, BIT(DIRECTION_H2D), plan->settings->size_bytes));
}

static void examine_other_memory(struct plan *plan, int gpu)
{
    const struct machine_info *machine = &plan->model->machine;
    const uint64_t nodes = machine_choosable_nodes(machine);
    struct gpu_info info = plan->model->gpus[gpu]->info;
    struct job job = pinned_job(plan, DIRECTIONS_HOST, size_for(plan, gpu));
    job.spec.node = NODE_FAR;
    /* A virtual machine does not say which node its GPU is on. Both sockets are then tried, so that
     * the GPU is not judged by the far one alone. */
    if (nodes && !bit_has(nodes, info.node)) {
        job.spec.node = info.node = bit_next(nodes, 0);
        plan_add(plan, BIT(gpu), job);
        job.spec.node = gpu_resolve_node(&info, machine, NODE_FAR);
    }
    if (nodes)
        plan_add(plan, BIT(gpu), job);
    job.spec.node = NODE_NEAR;
    job.spec.memory = MEMORY_PAGEABLE;
    plan_add(plan, BIT(gpu), job);
}

void plan_doctor(struct plan *plan)
{
    if (plan->pass == 0) {
        struct job probe = pinned_job(plan, BIT(DIRECTION_H2D), SMALLEST_JUDGED_BYTES);
        probe.samples = 2;
        plan_add(plan, plan->gpus, (struct job){.kind = JOB_REST, .duration_ns = QUIET_NS});
        plan_prepare(plan, plan->gpus, probe);
        FOR_EACH_BIT (gpu, plan->gpus)
            plan_add(plan, BIT(gpu), probe)->throwaway = true;
    }
    if (plan->pass != 1)
        return;
    /* Any duration that the user gave is spent timing single copies. Rates are measured afterwards,
     * so that they show whatever has gone wrong in that time. */
    time_single_copies(plan);
    /* D2D needs nothing that GPUs share, so all are swept at once. */
    plan_add(plan, plan->gpus, plan_sweeps(plan, BIT(DIRECTION_D2D), 3));
    /* No GPU may copy less at a time than it did alone, or it would seem to lose by the others. */
    uint64_t common_bytes = 0;
    FOR_EACH_BIT (gpu, plan->gpus) {
        examine(plan, gpu);
        common_bytes = MAX(common_bytes, size_for(plan, gpu));
    }
    if (bit_count(plan->gpus) > 1)
        plan_add_together(plan, plan->gpus, pinned_job(plan, BIT(DIRECTION_H2D), common_bytes));
    FOR_EACH_BIT (gpu, plan->gpus) {
        examine_other_memory(plan, gpu);
        if (bit_next(plan->gpus, gpu + 1) >= 0)
            plan_add_peer(plan, BIT(gpu), bit_next(plan->gpus, gpu + 1));
    }
    const uint64_t nodes = machine_choosable_nodes(&plan->model->machine);
    if (!nodes)
        plan_add_host(plan, NODE_UNKNOWN, 0, BIT(HOST_TRIAD));
    FOR_EACH_BIT (node, nodes)
        plan_add_host(plan, node, 0, BIT(HOST_TRIAD));
}

const char *const doctor_step_names[DOCTOR_DONE] = {
    [DOCTOR_LISTENING] = "Listen for other programs",
    [DOCTOR_TIMING] = "Time single copies",
    [DOCTOR_SWEEPING] = "Look for stalls",
    [DOCTOR_COPYING] = "Read the link, and measure pinned copies",
    [DOCTOR_VARYING] = "Try other memory, and other GPUs",
    [DOCTOR_HOST] = "Measure host memory",
};

/* This counts the stages that plan_doctor adds. */
enum doctor_step doctor_step_of(const struct model *model)
{
    const struct progress *progress = &model->progress;
    const int gpus = bit_count(model_working_gpus(model));
    const int examined = gpus * (1 + (model->settings.size_bytes < SMALLEST_JUDGED_BYTES));
    const int nodes = MAX(bit_count(machine_choosable_nodes(&model->machine)), 1);
    if (progress->done || progress->pass == 0)
        return progress->done ? DOCTOR_DONE : DOCTOR_LISTENING;
    if (progress->stage <= gpus)
        return progress->stage < gpus ? DOCTOR_TIMING : DOCTOR_SWEEPING;
    if (progress->stage <= gpus + examined)
        return DOCTOR_COPYING;
    return progress->stage < progress->stages - nodes ? DOCTOR_VARYING : DOCTOR_HOST;
}
