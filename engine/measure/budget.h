/* How much memory bwscope may take, so that it never takes what others need. */
#pragma once

#include "engine/device/device.h"

#include <stdatomic.h>

/* The host memory that all of this process's threads have taken. Any thread may use it, and it
 * starts zeroed. */
struct host_budget {
    atomic_bool locked;
    uint64_t reserved_bytes, limit_bytes;
    int unsettled; /* reservations whose memory is being allocated or freed */
};

/* Call this before changing the caller's host memory from `held_bytes` to `wanted_bytes`. If that
 * is within the budget it returns true, and the caller must then call host_budget_settle. Either
 * way, `spare_bytes` is set to how much the budget has for this caller. */
bool host_budget_reserve(struct host_budget *budget, struct machine *machine, uint64_t held_bytes,
                         uint64_t wanted_bytes, uint64_t *spare_bytes);
/* Call this after the change, with the same two numbers and what the caller really holds now. */
void host_budget_settle(struct host_budget *budget, uint64_t held_bytes, uint64_t wanted_bytes,
                        uint64_t got_bytes);
/* Keeps the limit as it is while reserved memory is allocated bit by bit, and lets it follow the
 * free memory again. Calls with true and with false must come in pairs. */
void host_budget_hold(struct host_budget *budget, bool held);
/* Call this after freeing memory. */
void host_budget_return(struct host_budget *budget, uint64_t bytes);

/* How much memory a GPU can really be given, when its driver tells of so much. May be NAN. */
double budget_free_bytes(struct machine *machine, const struct gpu_info *gpu, double told_bytes);
/* How much of a GPU's memory bwscope may hold. `free_bytes` must include what it holds already. The
 * limit is 80% of that, and without `force` it also leaves up to 1 GiB free. */
uint64_t budget_gpu_bytes(const struct gpu_info *gpu, uint64_t free_bytes, bool force);
/* Opens a GPU, unless that would leave it nearly full. NULL on failure. */
struct device *budget_open_gpu(struct machine *machine, const struct gpu_info *info, int gpu,
                               bool force, struct fault *fault);
