#include "engine/host/thread_pool.h"

#include "engine/os/thread.h"

#include <semaphore.h>
#include <stdlib.h>

struct member {
    struct thread_pool *pool;
    int index;
    pthread_t thread;
    sem_t start;
};

struct thread_pool {
    const struct numa *numa;
    int32_t node;
    bool bound;
    int size;
    struct member *members;
    sem_t finished;
    void (*work)(void *context, int member); /* NULL tells the members to leave */
    void *context;
};

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void keep_to_one_cpu(const struct member *member)
{
    cpu_set_t cpus = numa_cpus(member->pool->numa, member->pool->node);
    int rank = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && rank++ != member->index)
            CPU_CLR(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void *serve(void *argument)
{
    struct member *member = argument;
    struct thread_pool *pool = member->pool;
    numa_move_thread(pool->numa, pool->node);
    if (pool->bound)
        keep_to_one_cpu(member);
    for (take(&member->start); pool->work; take(&member->start)) {
        pool->work(pool->context, member->index);
        sem_post(&pool->finished);
    }
    return NULL;
}

struct thread_pool *thread_pool_create(const struct numa *numa, int32_t node, int size, bool bound)
{
    struct thread_pool *pool = allocate(1, sizeof *pool);
    *pool = (struct thread_pool){.numa = numa, .node = node, .bound = bound};
    pool->members = allocate((size_t)size, sizeof *pool->members);
    sem_init(&pool->finished, 0, 0);
    for (; pool->size < size; pool->size++) {
        struct member *member = &pool->members[pool->size];
        *member = (struct member){.pool = pool, .index = pool->size};
        sem_init(&member->start, 0, 0);
        if (!thread_start(&member->thread, serve, member))
            break;
    }
    if (pool->size > 0)
        return pool;
    thread_pool_destroy(pool);
    return NULL;
}

static void start_all(struct thread_pool *pool, void (*work)(void *context, int member),
                      void *context)
{
    pool->work = work;
    pool->context = context;
    for (int i = 0; i < pool->size; i++)
        sem_post(&pool->members[i].start);
}

void thread_pool_destroy(struct thread_pool *pool)
{
    if (!pool)
        return;
    start_all(pool, NULL, NULL);
    for (int i = 0; i < pool->size; i++)
        pthread_join(pool->members[i].thread, NULL);
    free(pool->members);
    free(pool);
}

int thread_pool_size(const struct thread_pool *pool)
{
    return pool->size;
}

int64_t thread_pool_cpu_ns(const struct thread_pool *pool)
{
    int64_t total_ns = 0;
    for (int i = 0; i < pool->size; i++)
        total_ns += thread_cpu_ns(pool->members[i].thread);
    return total_ns;
}

void thread_pool_run(struct thread_pool *pool, void (*work)(void *context, int member),
                     void *context)
{
    start_all(pool, work, context);
    for (int i = 0; i < pool->size; i++)
        take(&pool->finished);
}
