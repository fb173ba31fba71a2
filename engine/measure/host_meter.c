#include "engine/measure/host_meter.h"

#include "engine/measure/budget.h"

/* Four times the last cache, as STREAM's rules ask, within a share of the free memory. */
static uint64_t host_array_bytes(struct machine *machine, const struct machine_info *info)
{
    const uint64_t share = budget_host_bytes(machine, 0) / 3;
    return MIN(CLAMP(4 * info->cache_bytes, 256 * MIB, 4 * GIB), MAX(share, MIB));
}

int64_t host_meter_step(struct host_meter *meter, struct machine *machine,
                        const struct machine_info *info, const struct task *task,
                        struct fault *fault)
{
    const struct job *job = &task->job;
    if (!meter->bench) {
        meter->bench = machine->ops->bench_create(machine, job->node, job->threads,
                                                  host_array_bytes(machine, info), fault);
        meter->kernel = bit_next(job->kernels, 0);
        return meter->bench ? STEP_AGAIN : STEP_DONE;
    }
    const enum host_kernel kernel = (enum host_kernel)meter->kernel;
    const int64_t elapsed_ns = machine->ops->bench_run(machine, meter->bench, kernel);
    if (elapsed_ns == 0) {
        fault_set(fault, FAULT_CORRUPT, "Test this machine's memory.",
                  "the host's %s kernel gave wrong results", NAME_OF(host_kernels, kernel));
        return STEP_DONE;
    }
    const uint64_t array_bytes = meter->bench->array_bytes;
    const double gb_per_s = (double)array_bytes * host_kernel_arrays(kernel) / (double)elapsed_ns;
    task->outlet.send(
        task->outlet.context,
        &(struct event){.type = EVENT_HOST,
                        .host = {job->node, meter->bench->threads, kernel, gb_per_s, array_bytes}});
    meter->kernel = bit_next(job->kernels, meter->kernel + 1);
    if (meter->kernel >= 0)
        return STEP_AGAIN;
    meter->kernel = bit_next(job->kernels, 0);
    return ++meter->passes < job->samples ? STEP_AGAIN : STEP_DONE;
}

void host_meter_finish(struct host_meter *meter, struct machine *machine)
{
    if (meter->bench)
        machine->ops->bench_destroy(machine, meter->bench);
    *meter = (struct host_meter){0};
}
