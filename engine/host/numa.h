/* Placing memory and threads on NUMA nodes.
 *
 * A node below zero means "leave it to the kernel". Any thread may call these. */
#pragma once

#include "engine/base/common.h"

#include <sched.h>

struct numa {
    /* The system calls, which tests replace. */
    long (*set_mempolicy)(int mode, const unsigned long *nodes, unsigned long node_count);
    long (*get_mempolicy)(int *mode, unsigned long *nodes, unsigned long node_count, void *address,
                          unsigned long flags);
    bool usable;       /* containers often forbid these calls */
    cpu_set_t allowed; /* the CPUs that the process started with */
    int32_t cpu_quota;
    int first_mode; /* the policy that the process started with, as under numactl */
    unsigned long first_nodes[16];
};

void numa_init(struct numa *numa);
/* The CPUs of a node that the process may use. If there are none, all CPUs that it may use. */
cpu_set_t numa_cpus(const struct numa *numa, int32_t node);
/* How many threads those CPUs can keep busy. */
int numa_thread_count(const struct numa *numa, int32_t node);
/* From now on the calling thread runs on the node, and takes new pages from it where it can. */
void numa_move_thread(const struct numa *numa, int32_t node);
/* The node that holds a touched page, or NODE_UNKNOWN. */
int32_t numa_node_of(const struct numa *numa, void *address);
