/* The experiments on the machine around the GPUs: Host and Peers. */
#include "engine/experiments/plan.h"

static struct job one_way_job(const struct plan *plan, int32_t node)
{
    struct job job = plan_job(plan);
    job.spec = link_spec(plan->settings, DIRECTION_H2D, node);
    job.directions = DIRECTIONS_HOST;
    return job;
}

void plan_host(struct plan *plan)
{
    const struct machine_info *machine = &plan->model->machine;
    const uint64_t kernels = BIT(HOST_KERNEL_COUNT) - 1;
    const uint64_t nodes = machine_choosable_nodes(machine);
    if (!plan_goes_on(plan, 1))
        return;
    plan_add_host(plan, NODE_UNKNOWN, 0, kernels);
    if (!nodes)
        plan_add_each(plan, plan->gpus, one_way_job(plan, NODE_NEAR));
    FOR_EACH_BIT (node, nodes) {
        plan_add_host(plan, node, 0, kernels);
        plan_add_each(plan, plan->gpus, one_way_job(plan, node));
    }
    if (!nodes)
        plan_add_host(plan, NODE_UNKNOWN, 1, kernels);
    FOR_EACH_BIT (node, nodes)
        plan_add_host(plan, node, 1, kernels);
}

void plan_peers(struct plan *plan)
{
    struct job job = one_way_job(plan, NODE_NEAR);
    if (!plan_goes_on(plan, 1))
        return;
    if (plan->pass == 0)
        plan_prepare(plan, plan->gpus, job)->decisive = true;
    plan_add_each(plan, plan->gpus, job);
    if (bit_count(plan->gpus) < 2)
        return;
    FOR_EACH_BIT (direction, DIRECTIONS_HOST) {
        job.directions = BIT(direction);
        plan_add_together(plan, plan->gpus, job);
    }
    FOR_EACH_BIT (from, plan->gpus)
        FOR_EACH_BIT (to, plan->gpus & ~BIT(from))
            plan_add_peer(plan, BIT(from), to);
    FOR_EACH_BIT (from, plan->gpus)
        FOR_EACH_BIT (to, plan->gpus & (BIT(from) - 1))
            plan_add_peer(plan, BIT(from) | BIT(to), to);
}
