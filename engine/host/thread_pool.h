/* A pool of threads on one NUMA node that all run the same function. Only one thread may call these
 * functions on a pool. */
#pragma once

#include "engine/host/numa.h"

struct thread_pool;

/* The pool has fewer threads than asked for if no more can be started, and is NULL if none can.
 * With `bound`, each thread is pinned to one CPU. */
struct thread_pool *thread_pool_create(const struct numa *numa, int32_t node, int size, bool bound);
void thread_pool_destroy(struct thread_pool *pool);
int thread_pool_size(const struct thread_pool *pool);
/* The CPU time that the members have used. */
int64_t thread_pool_cpu_ns(const struct thread_pool *pool);
/* Returns when every member has finished. */
void thread_pool_run(struct thread_pool *pool, void (*work)(void *context, int thread),
                     void *context);
