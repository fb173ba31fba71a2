#include "engine/measure/budget.h"

#include "engine/base/units.h"
#include "engine/os/clock.h"

/* The most that bwscope takes of a GPU's free memory. Of the host's it takes half. */
enum { GPU_SHARE_PERCENT = 80 };
#define CONTEXT_BYTES (600 * MIB)

/* What a GPU must be left with: 1 GiB, or a tenth of a small one. */
static uint64_t floor_bytes(const struct gpu_info *gpu)
{
    return MIN(GIB, gpu->memory_bytes / 10);
}

double budget_free_bytes(struct machine *machine, const struct gpu_info *gpu, double told_bytes)
{
    /* An integrated GPU takes host memory, and its driver does not count the page cache as free.
     * The other half of what is available is for host buffers. */
    return gpu->attachment == ATTACHED_INTEGRATED
               ? (double)machine->ops->host_free_bytes(machine) / 2
               : told_bytes;
}

uint64_t budget_gpu_bytes(const struct gpu_info *gpu, uint64_t free_bytes, bool force)
{
    const uint64_t kept_bytes = force ? 0 : MIN(floor_bytes(gpu), free_bytes);
    return MIN(free_bytes / 100 * GPU_SHARE_PERCENT, free_bytes - kept_bytes);
}

/* Threads meet here only when they change their buffers, so they can afford to wait this way. */
static void lock(struct host_budget *budget)
{
    while (atomic_exchange(&budget->locked, true))
        sleep_ns(50 * NS_PER_US);
}

bool host_budget_reserve(struct host_budget *budget, struct machine *machine, uint64_t held_bytes,
                         uint64_t wanted_bytes, uint64_t *spare_bytes)
{
    lock(budget);
    /* The limit is half of the memory that is free or already ours. While another thread is
     * allocating, there is no telling how much of its reservation the kernel still counts as free,
     * so the previous limit stays until every reservation is settled. */
    if (budget->unsettled == 0)
        budget->limit_bytes =
            machine->ops->host_free_bytes(machine) / 2 + budget->reserved_bytes / 2;
    const uint64_t others_bytes = budget->reserved_bytes - held_bytes;
    *spare_bytes = budget->limit_bytes - MIN(others_bytes, budget->limit_bytes);
    const bool granted = wanted_bytes <= MAX(*spare_bytes, held_bytes);
    if (granted) {
        budget->reserved_bytes = others_bytes + MAX(held_bytes, wanted_bytes);
        budget->unsettled++;
    }
    budget->locked = false;
    return granted;
}

void host_budget_settle(struct host_budget *budget, uint64_t held_bytes, uint64_t wanted_bytes,
                        uint64_t got_bytes)
{
    lock(budget);
    budget->reserved_bytes = budget->reserved_bytes - MAX(held_bytes, wanted_bytes) + got_bytes;
    budget->unsettled--;
    budget->locked = false;
}

void host_budget_hold(struct host_budget *budget, bool held)
{
    lock(budget);
    budget->unsettled += held ? 1 : -1;
    budget->locked = false;
}

void host_budget_return(struct host_budget *budget, uint64_t bytes)
{
    lock(budget);
    budget->reserved_bytes -= bytes;
    budget->locked = false;
}

struct device *budget_open_gpu(struct machine *machine, const struct gpu_info *info, int gpu,
                               bool force, struct fault *fault)
{
    const double free_bytes = budget_free_bytes(
        machine, info, machine->ops->read_telemetry(machine, gpu, false).free_bytes);
    if (!force && free_bytes < (double)(CONTEXT_BYTES + floor_bytes(info))) {
        fault_set(
            fault, FAULT_NEARLY_FULL, "Free some of its memory, or use it anyway with --force.",
            "left alone: only %s of its memory is free", format_amount((uint64_t)free_bytes).text);
        return NULL;
    }
    return machine->ops->open(machine, gpu, fault);
}
