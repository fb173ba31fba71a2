/* The system's own account of who uses a GPU, where it keeps one that is better than NVML's. */
#pragma once

#include "engine/types/hardware.h"

/* `luid` is the eight bytes by which Windows knows the GPU. NULL if there is no such account. One
 * thread at a time may use it. */
struct gpu_counters *gpu_counters_create(const char *luid);
void gpu_counters_destroy(struct gpu_counters *counters);
/* The other processes that have been at work, with their names and their use since the last call.
 */
struct process_list gpu_counters_read(struct gpu_counters *counters);
