/* NVIDIA's driver gives Linux no account of who uses a GPU, so there is only NVML's. */
#include "engine/host/gpu_counters.h"

struct gpu_counters *gpu_counters_create(const char *luid)
{
    (void)luid;
    return NULL;
}

void gpu_counters_destroy(struct gpu_counters *counters)
{
    (void)counters;
}

struct process_list gpu_counters_read(struct gpu_counters *counters)
{
    (void)counters;
    return (struct process_list){.known = false};
}
