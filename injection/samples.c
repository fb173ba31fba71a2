#include "injection/stacks.h"

#include <pthread.h>

enum { FOLLOWED_MAX = 8 };

static struct followed {
    _Atomic uint32_t thread; /* 0 if the entry is free */
    _Atomic(const void *) state;
} followed[FOLLOWED_MAX];
static pthread_key_t own_entry;
static bool has_key;

static void forget(void *entry)
{
    ((struct followed *)entry)->state = NULL;
    ((struct followed *)entry)->thread = 0;
}

static void make_key(void)
{
    has_key = pthread_key_create(&own_entry, forget) == 0;
}

void samples_follow_thread(const void *state, uint32_t thread)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    struct followed *own = has_key ? pthread_getspecific(own_entry) : NULL;
    for (size_t i = 0; has_key && !own && i < FOLLOWED_MAX; i++)
        if (atomic_compare_exchange_strong(&followed[i].thread, &(uint32_t){0}, thread))
            pthread_setspecific(own_entry, own = &followed[i]);
    if (own)
        own->state = state;
}

/* Adds a span like this one for each thread. */
static void put_stacks(struct wire_span span)
{
    static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;
    /* How far bwscope must have read before each stack may be used again. */
    static uint64_t free_from[WIRE_SAMPLE_STACKS];
    static uint16_t turn;
    pthread_mutex_lock(&reading);
    for (size_t i = 0; i < FOLLOWED_MAX; i++) {
        const void *state = followed[i].state;
        if (!state || area->read < free_from[turn])
            continue;
        span.thread = followed[i].thread;
        span.stack = WIRE_CALL_STACKS + turn;
        struct wire_stack *stack = &area->tables.stacks[span.stack];
        stack->depth = python_frames(state, false, stack->frames);
        if (!stack->depth)
            continue;
        area_put(&span);
        free_from[turn] = area->taken;
        turn = (uint16_t)((turn + 1) % WIRE_SAMPLE_STACKS);
    }
    pthread_mutex_unlock(&reading);
}

void samples_take(uint64_t now_ns)
{
    put_stacks((struct wire_span){now_ns, now_ns, .kind = WIRE_SAMPLE});
}

void samples_glimpse(const struct wire_span *copy, uint64_t now_ns)
{
    put_stacks((struct wire_span){now_ns, now_ns, .correlation = copy->correlation,
                                  .kind = WIRE_GLIMPSE, .direction = copy->direction});
}
