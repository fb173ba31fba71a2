/* How busy other processes keep the host's CPUs. */
#pragma once

#include "engine/base/common.h"

/* Zeroed memory has not been read yet. One thread uses it. */
struct cpu_load {
    double total_s, others_s; /* summed over all CPUs, at the last reading */
    int64_t read_ns;
    double percent;
};

/* The share of all CPUs' time since the last reading, or NAN. `own_ns`
 * is the CPU time that this process has used. The kernel counts in hundredths of a second, so a
 * call that comes very soon repeats the last answer. */
double cpu_load_read(struct cpu_load *load, int64_t now_ns, int64_t own_ns);
