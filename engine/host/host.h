/* What Linux says about the host and the PCI tree. `root` is "" for the real /sys and /proc. */
#pragma once

#include "engine/types/hardware.h"

/* Fills in the CPU, cache, memory, nodes and the kind of machine. */
void sysfs_describe_host(const char *root, struct machine_info *machine);
/* Fills in the node, the card's best link and the hops of the GPU at `gpu->pci`, where known. */
void sysfs_describe_gpu(const char *root, struct gpu_info *gpu);
struct link sysfs_current_link(const char *root, const char *pci);
/* The errors that the GPU and the ports above it have corrected since boot, or NAN. */
double sysfs_link_errors(const char *root, const struct gpu_info *gpu);
/* Calls `each` for each CPU of a node. */
void sysfs_node_cpus(const char *root, int32_t node, void (*each)(void *context, int cpu),
                     void *context);
/* Empty if the process cannot be seen from here. */
struct label sysfs_process_name(const char *root, int32_t pid);
