/* A thread pool of threads on one NUMA node that all run the same function. One thread owns a
 * thread pool. */
#pragma once

#include "engine/host/numa.h"

struct thread_pool;

/* It has fewer members than asked for if threads run out, and is NULL if there is none. With
 * `bound`, each member keeps to one CPU. */
struct thread_pool *thread_pool_create(const struct numa *numa, int32_t node, int size, bool bound);
void thread_pool_destroy(struct thread_pool *pool);
int thread_pool_size(const struct thread_pool *pool);
/* The CPU time that the members have used. */
int64_t thread_pool_cpu_ns(const struct thread_pool *pool);
/* Returns when every member has finished. */
void thread_pool_run(struct thread_pool *pool, void (*work)(void *context, int thread),
                     void *context);
