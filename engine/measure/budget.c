#include "engine/measure/budget.h"

#include "engine/base/units.h"

/* The most that bwscope takes of what is free. */
enum { GPU_SHARE_PERCENT = 80, HOST_SHARE_PERCENT = 50 };
#define CONTEXT_BYTES (600 * MIB)

/* What a GPU must be left with: 1 GiB, or a tenth of a small one. */
static uint64_t floor_bytes(const struct gpu_info *gpu)
{
    return MIN(GIB, gpu->memory_bytes / 10);
}

uint64_t budget_gpu_bytes(const struct gpu_info *gpu, uint64_t free_bytes, bool force)
{
    const uint64_t kept_bytes = force ? 0 : MIN(floor_bytes(gpu), free_bytes);
    return MIN(free_bytes / 100 * GPU_SHARE_PERCENT, free_bytes - kept_bytes);
}

uint64_t budget_host_bytes(struct machine *machine, uint64_t held_bytes)
{
    return (machine->ops->host_free_bytes(machine) / 100 + held_bytes / 100) * HOST_SHARE_PERCENT;
}

struct device *budget_open_gpu(struct machine *machine, const struct gpu_info *info, int gpu,
                               bool force, struct fault *fault)
{
    const double free_bytes = machine->ops->read_telemetry(machine, gpu, false).free_bytes;
    if (!force && free_bytes < (double)(CONTEXT_BYTES + floor_bytes(info))) {
        fault_set(
            fault, FAULT_NEARLY_FULL, "Free some of its memory, or use it anyway with --force.",
            "left alone: only %s of its memory is free", format_amount((uint64_t)free_bytes).text);
        return NULL;
    }
    return machine->ops->open(machine, gpu, fault);
}
