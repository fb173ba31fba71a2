/* The half of a real machine that needs no GPU. */
#pragma once

#include "engine/device/device.h"
#include "engine/host/cpu_load.h"
#include "engine/host/load_child.h"

struct host_machine {
    struct machine base;
    struct machine_ops ops; /* the caller adds those that need a GPU, and `destroy` */
    int64_t start_ns;
    struct numa *numa;
    struct load_child load;
    struct cpu_load cpu_load;
};

/* `host` must be zeroed. */
void host_machine_init(struct host_machine *host);
void host_machine_finish(struct host_machine *host);
