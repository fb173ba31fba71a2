/* How much memory bwscope may take, so that it never takes what others need. */
#pragma once

#include "engine/device/device.h"

/* `free_bytes` counts what bwscope already holds as free. With `force`, nothing is set aside. */
uint64_t budget_gpu_bytes(const struct gpu_info *gpu, uint64_t free_bytes, bool force);
/* In all, with the `held_bytes` that it has now. */
uint64_t budget_host_bytes(struct machine *machine, uint64_t held_bytes);
/* Opens a GPU, unless that would leave it nearly full. NULL on failure. */
struct device *budget_open_gpu(struct machine *machine, const struct gpu_info *info, int gpu,
                               bool force, struct fault *fault);
