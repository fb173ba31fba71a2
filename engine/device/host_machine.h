/* The half of a real machine that needs no GPU. */
#pragma once

#include "engine/device/device.h"
#include "engine/host/load_child.h"

/* How busy other processes keep the host's CPUs. One thread uses it. */
struct cpu_load {
    double total_s, others_s; /* summed over all CPUs, at the last reading */
    int64_t read_ns;
    double percent;
};

/* The share of all CPUs' time since the last reading, or NAN. `own_ns`
 * is the CPU time that this process has used. The kernel counts in hundredths of a second, so a
 * call that comes very soon repeats the last answer. */
double cpu_load_read(struct cpu_load *load, int64_t now_ns, int64_t own_ns);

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
