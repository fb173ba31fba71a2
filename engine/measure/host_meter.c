#include "engine/measure/host_meter.h"

#include "engine/base/units.h"

enum { ARRAYS = 3 };

/* Each array is four times the CPU's last-level cache, as STREAM's rules ask, within 256 MiB to
 * 4 GiB. If the budget does not allow that, the arrays take what it does allow. */
static void create_bench(struct host_meter *meter, struct machine *machine,
                         const struct machine_info *info, const struct job *job,
                         struct fault *fault)
{
    uint64_t wanted_bytes = ARRAYS * CLAMP(4 * info->cache_bytes, 256 * MIB, 4 * GIB);
    for (uint64_t spare_bytes = 0;
         !host_budget_reserve(meter->budget, machine, 0, wanted_bytes, &spare_bytes);
         wanted_bytes = spare_bytes) {
        if (spare_bytes < ARRAYS * MIB) {
            fault_set(fault, FAULT_NO_ROOM, "Free some memory, or choose a smaller size.",
                      "host memory cannot be measured: only %s of it can be spared",
                      format_amount(spare_bytes).text);
            return;
        }
    }
    meter->bench =
        machine->ops->bench_create(machine, job->node, job->threads, wanted_bytes / ARRAYS, fault);
    meter->reserved_bytes = meter->bench ? wanted_bytes : 0;
    host_budget_settle(meter->budget, 0, wanted_bytes, meter->reserved_bytes);
}

int64_t host_meter_step(struct host_meter *meter, struct machine *machine,
                        const struct machine_info *info, const struct task *task,
                        struct fault *fault)
{
    const struct job *job = &task->job;
    if (!meter->bench) {
        create_bench(meter, machine, info, job, fault);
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
    const struct host_result result = {job->node, meter->bench->threads, kernel, gb_per_s,
                                       array_bytes};
    task_send(task, &(struct event){.type = EVENT_HOST, .host = result});
    meter->kernel = bit_next(job->kernels, meter->kernel + 1);
    if (meter->kernel >= 0)
        return STEP_AGAIN;
    meter->kernel = bit_next(job->kernels, 0);
    return ++meter->passes < job->samples ? STEP_AGAIN : STEP_DONE;
}

void host_meter_finish(struct host_meter *meter, struct machine *machine)
{
    if (meter->bench) {
        machine->ops->bench_destroy(machine, meter->bench);
        host_budget_return(meter->budget, meter->reserved_bytes);
    }
    *meter = (struct host_meter){meter->budget};
}
