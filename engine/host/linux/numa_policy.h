#pragma once

#include "engine/host/numa.h"

#include <sched.h>

struct numa {
    /* The system calls, which tests replace. */
    long (*set_mempolicy)(int mode, const unsigned long *nodes, unsigned long node_count);
    long (*get_mempolicy)(int *mode, unsigned long *nodes, unsigned long node_count, void *address,
                          unsigned long flags);
    bool usable;
    cpu_set_t allowed; /* the CPUs that the process started with */
    int32_t cpu_quota;
    int first_mode; /* the policy that the process started with, as under numactl */
    unsigned long first_nodes[16];
};
