/* The built-in loads, as they run inside their own process. */
#pragma once

#include "engine/measure/host_meter.h"

struct load {
    enum load_kind kind;
    struct machine *machine;
    const struct inventory *inventory;
    struct host_budget host_budget;
    struct task task;
    struct host_meter host;
    uint32_t rounds;
    unsigned batches;
    int64_t next_frame_ns;
};

/* Call load_finish afterwards, whether or not this succeeds. */
bool load_init(struct load *load, enum load_kind kind, struct machine *machine,
               const struct inventory *inventory, int gpu, bool force, struct fault *fault);
/* Some milliseconds of work. Returns the time of the next step, or STEP_DONE with a fault. */
int64_t load_step(struct load *load, struct fault *fault);
void load_finish(struct load *load);
