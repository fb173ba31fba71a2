/* Before a traced program starts: a quick look at what pinned copies reach, and then nothing. */
#include "engine/experiments/plan.h"

/* Opening a GPU takes a tenth of a second or more, and the program is waiting. */
enum { MEASURED_GPUS_MAX = 2 };

void plan_trace(struct plan *plan)
{
    uint64_t idle = 0;
    FOR_EACH_BIT (gpu, plan->gpus)
        if (!(telemetry_use_percent(&plan->model->gpus[gpu]->telemetry) >= BUSY_PERCENT) &&
            bit_count(idle) < MEASURED_GPUS_MAX)
            idle |= BIT(gpu);
    if (plan->pass > 0 || !idle)
        return;
    struct job job = plan_job(plan);
    job.spec = link_spec(plan->settings, DIRECTION_H2D, NODE_NEAR);
    job.directions = DIRECTIONS_ALL;
    job.segment_ns = SEGMENT_NS / 2;
    plan_prepare(plan, idle, job);
    plan_add_each(plan, idle, job);
    plan_add(plan, idle, (struct job){.kind = JOB_CLOSE});
}
