#include "engine/host/thread_pool.h"

#include "engine/os/thread.h"

#include <stdatomic.h>
#include <stdlib.h>

struct member {
    struct thread_pool *pool;
    int index;
    struct thread *thread;
    struct wakeup *start;
};

struct thread_pool {
    const struct numa *numa;
    int32_t node;
    bool bound;
    int size;
    struct member *members;
    atomic_int working;
    struct wakeup *finished;
    void (*work)(void *context, int member); /* NULL tells the members to leave */
    void *context;
};

static void serve(void *argument)
{
    struct member *member = argument;
    struct thread_pool *pool = member->pool;
    numa_move_thread(pool->numa, pool->node);
    if (pool->bound)
        numa_pin_thread(pool->numa, pool->node, member->index);
    for (wakeup_wait(member->start, NEVER); pool->work; wakeup_wait(member->start, NEVER)) {
        pool->work(pool->context, member->index);
        if (--pool->working == 0)
            wakeup_signal(pool->finished);
    }
}

struct thread_pool *thread_pool_create(const struct numa *numa, int32_t node, int size, bool bound)
{
    struct thread_pool *pool = allocate(1, sizeof *pool);
    *pool = (struct thread_pool){.numa = numa, .node = node, .bound = bound};
    pool->members = allocate((size_t)size, sizeof *pool->members);
    pool->finished = wakeup_create();
    for (; pool->size < size; pool->size++) {
        struct member *member = &pool->members[pool->size];
        *member = (struct member){.pool = pool, .index = pool->size, .start = wakeup_create()};
        member->thread = thread_start(serve, member);
        if (!member->thread) {
            wakeup_destroy(member->start);
            break;
        }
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
    pool->working = pool->size;
    for (int i = 0; i < pool->size; i++)
        wakeup_signal(pool->members[i].start);
}

void thread_pool_destroy(struct thread_pool *pool)
{
    if (!pool)
        return;
    start_all(pool, NULL, NULL);
    for (int i = 0; i < pool->size; i++) {
        thread_join(pool->members[i].thread, NEVER);
        wakeup_destroy(pool->members[i].start);
    }
    wakeup_destroy(pool->finished);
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
    wakeup_wait(pool->finished, NEVER);
}
