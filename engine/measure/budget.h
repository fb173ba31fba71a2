/* How much memory bwscope may take, so that it never takes what others need. */
#pragma once

#include "engine/device/device.h"

#include <pthread.h>

/* The host memory that all of this process's threads have taken. Any thread may use it. */
struct host_budget {
    pthread_mutex_t lock;
    uint64_t reserved_bytes, limit_bytes;
    int unsettled; /* reservations whose memory is being allocated or freed */
};
#define HOST_BUDGET_EMPTY ((struct host_budget){.lock = PTHREAD_MUTEX_INITIALIZER})

/* The caller holds `held_bytes`, and is about to change that to `wanted_bytes`. If that is within
 * the budget it returns true, and the caller must settle. `spare_bytes` is what it could have. */
bool host_budget_reserve(struct host_budget *budget, struct machine *machine, uint64_t held_bytes,
                         uint64_t wanted_bytes, uint64_t *spare_bytes);
/* After the change, with the same two numbers and what the caller really holds now. */
void host_budget_settle(struct host_budget *budget, uint64_t held_bytes, uint64_t wanted_bytes,
                        uint64_t got_bytes);
/* After freeing memory. */
void host_budget_return(struct host_budget *budget, uint64_t bytes);

/* `free_bytes` counts what bwscope already holds as free. With `force`, nothing is set aside. */
uint64_t budget_gpu_bytes(const struct gpu_info *gpu, uint64_t free_bytes, bool force);
/* Opens a GPU, unless that would leave it nearly full. NULL on failure. */
struct device *budget_open_gpu(struct machine *machine, const struct gpu_info *info, int gpu,
                               bool force, struct fault *fault);
