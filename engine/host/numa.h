/* Placing memory and threads on NUMA nodes.
 *
 * A node below zero means "leave it to the system". Any thread may call these. */
#pragma once

#include "engine/base/common.h"

/* It notes the CPUs and the memory policy that the process started with. Release it with free(). */
struct numa *numa_create(void);
/* Whether memory can be put on a chosen node, which containers often forbid. */
bool numa_can_bind(const struct numa *numa);
/* How many threads the node's CPUs can keep busy. Without any for this process, all of its count.
 */
int numa_thread_count(const struct numa *numa, int32_t node);
/* From now on the calling thread runs on the node, and takes new pages from it where it can. */
void numa_move_thread(const struct numa *numa, int32_t node);
/* Keeps the calling thread to one of those CPUs, counting from 0. */
void numa_pin_thread(const struct numa *numa, int32_t node, int rank);
/* The node that holds a touched page, or NODE_UNKNOWN. */
int32_t numa_node_of(const struct numa *numa, void *address);
