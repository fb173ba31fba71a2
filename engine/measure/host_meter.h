/* Runs STREAM's kernels on the host, one pass of one kernel in each step. */
#pragma once

#include "engine/measure/task.h"

/* A meter is idle if every field but `budget` is zero. */
struct host_meter {
    struct host_budget *budget;
    uint64_t reserved_bytes;
    struct host_bench *bench;
    int kernel;
    uint32_t passes;
};

int64_t host_meter_step(struct host_meter *meter, struct machine *machine,
                        const struct machine_info *info, const struct task *task,
                        struct fault *fault);
void host_meter_finish(struct host_meter *meter, struct machine *machine);
