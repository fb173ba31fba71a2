/* What the system says about the host and its PCI tree. What it does not say is left unknown. */
#pragma once

#include "engine/types/hardware.h"

#define ASSUMED_CACHE_BYTES (32 * MIB)

/* Fills in the CPU, cache, memory, nodes and the kind of machine. */
void host_describe(struct machine_info *machine);
/* Fills in the node, the card's best link and the hops of the GPU at `gpu->pci`. */
void host_describe_gpu(struct gpu_info *gpu);
struct link host_current_link(const char *pci);
/* The errors that the GPU and the ports above it have corrected since boot, or NAN. */
double host_link_errors(const struct gpu_info *gpu);
/* Empty if the process cannot be seen from here. */
struct label host_process_name(int32_t pid);
/* What this process could allocate without swapping or meeting its limit. */
uint64_t host_free_bytes(void);

/* Since boot, summed over all CPUs. */
struct cpu_times {
    double total_s, busy_s;
};
struct cpu_times host_cpu_times(void);
