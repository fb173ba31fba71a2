#include "engine/host/thread_pool.h"

#include "engine/base/thread.h"

#include <semaphore.h>
#include <stdlib.h>

struct member {
    struct team *team;
    int index;
    pthread_t thread;
    sem_t start;
};

struct team {
    const struct numa *numa;
    int32_t node;
    bool pinned;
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
    cpu_set_t cpus = numa_cpus(member->team->numa, member->team->node);
    int rank = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && rank++ != member->index)
            CPU_CLR(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void *serve(void *argument)
{
    struct member *member = argument;
    struct team *team = member->team;
    numa_move_thread(team->numa, team->node);
    if (team->pinned)
        keep_to_one_cpu(member);
    for (take(&member->start); team->work; take(&member->start)) {
        team->work(team->context, member->index);
        sem_post(&team->finished);
    }
    return NULL;
}

struct team *team_create(const struct numa *numa, int32_t node, int size, bool pinned)
{
    struct team *team = allocate(1, sizeof *team);
    *team = (struct team){.numa = numa, .node = node, .pinned = pinned};
    team->members = allocate((size_t)size, sizeof *team->members);
    sem_init(&team->finished, 0, 0);
    for (; team->size < size; team->size++) {
        struct member *member = &team->members[team->size];
        *member = (struct member){.team = team, .index = team->size};
        sem_init(&member->start, 0, 0);
        if (!thread_start(&member->thread, serve, member))
            break;
    }
    if (team->size > 0)
        return team;
    team_destroy(team);
    return NULL;
}

static void start_all(struct team *team, void (*work)(void *context, int member), void *context)
{
    team->work = work;
    team->context = context;
    for (int i = 0; i < team->size; i++)
        sem_post(&team->members[i].start);
}

void team_destroy(struct team *team)
{
    if (!team)
        return;
    start_all(team, NULL, NULL);
    for (int i = 0; i < team->size; i++)
        pthread_join(team->members[i].thread, NULL);
    free(team->members);
    free(team);
}

int team_size(const struct team *team)
{
    return team->size;
}

int64_t team_cpu_ns(const struct team *team)
{
    int64_t total_ns = 0;
    for (int i = 0; i < team->size; i++)
        total_ns += thread_cpu_ns(team->members[i].thread);
    return total_ns;
}

void team_run(struct team *team, void (*work)(void *context, int member), void *context)
{
    start_all(team, work, context);
    for (int i = 0; i < team->size; i++)
        take(&team->finished);
}
