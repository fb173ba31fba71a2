#include "engine/engine.h"

#include "engine/os/clock.h"
#include "engine/run/conductor.h"

#include <stdlib.h>

/* The event ring holds about forty seconds of one GPU's events. */
enum { EVENT_SLOTS = 4096, REQUEST_SLOTS = 64 };
#define PACED_STEP_NS (10 * NS_PER_MS)

struct engine {
    struct source source;
    struct conductor conductor;
    bool is_unpaced; /* a simulation that runs only when its caller lets time pass */
    int64_t virtual_ns;
    struct thread *pacer; /* for a virtual clock that keeps to real time */
    atomic_bool stopping;
};

static size_t list_actors(struct conductor *conductor,
                          struct actor *actors[static WORKER_SLOT_COUNT + 2])
{
    size_t count = 0;
    actors[count++] = &conductor->actor;
    actors[count++] = &conductor->monitor.actor;
    for (int i = 0; i < WORKER_SLOT_COUNT; i++)
        if (conductor->slots[i].worker)
            actors[count++] = &conductor->slots[i].worker->actor;
    return count;
}

static void run_virtual(struct engine *engine, int64_t duration_ns)
{
    struct conductor *conductor = &engine->conductor;
    const int64_t end_ns = engine->virtual_ns + duration_ns;
    if (ring_peek(conductor->requests))
        conductor->actor.wake_ns = 0;
    for (;;) {
        struct actor *actors[WORKER_SLOT_COUNT + 2];
        const size_t count = list_actors(conductor, actors);
        struct actor *next = actors[0];
        for (size_t i = 1; i < count; i++)
            if (actor_due_ns(actors[i]) < actor_due_ns(next))
                next = actors[i];
        if (actor_due_ns(next) > end_ns)
            break;
        engine->virtual_ns = MAX(engine->virtual_ns, actor_due_ns(next));
        actor_step_at(next, engine->virtual_ns);
    }
    engine->virtual_ns = end_ns;
}

/* The thread that keeps a virtual clock up with real time. Each advance is capped at 400 ms, so
 * simulated time all but stands still while the process is stopped. */
static void pace(void *argument)
{
    struct engine *engine = argument;
    const struct actor *conductor = &engine->conductor.actor;
    for (int64_t before_ns = monotonic_ns(); !engine->stopping;) {
        const int64_t now_ns = monotonic_ns();
        run_virtual(engine, MIN(now_ns - before_ns, HEARTBEAT_SILENCE_NS));
        before_ns = now_ns;
        const bool idle = engine->conductor.finished;
        wakeup_wait(conductor->wakeup, idle ? 10 * PACED_STEP_NS : PACED_STEP_NS);
    }
}

static bool stop_threads(struct engine *engine)
{
    struct conductor *conductor = &engine->conductor;
    engine->stopping = true;
    actor_ask_to_stop(&conductor->actor);
    if (engine->pacer) {
        wakeup_signal(conductor->actor.wakeup);
        thread_join(engine->pacer, NEVER);
    }
    /* The conductor creates workers, so it must stop before they are listed. It never blocks, so
     * this join is quick. */
    actor_join(&conductor->actor, monotonic_ns() + 60 * NS_PER_S);
    struct fault unused;
    conductor->machine->ops->keep_load(conductor->machine, NULL, LOAD_NONE, 0, &unused);

    struct actor *actors[WORKER_SLOT_COUNT + 2];
    const size_t count = list_actors(conductor, actors);
    for (size_t i = 1; i < count; i++)
        actor_ask_to_stop(actors[i]);
    const int64_t deadline_ns = monotonic_ns() + STOP_TIMEOUT_NS;
    bool all_stopped = true;
    for (size_t i = 1; i < count; i++)
        all_stopped = actor_join(actors[i], deadline_ns) && all_stopped;
    return all_stopped;
}

static bool destroy(struct source *source)
{
    struct engine *engine = (struct engine *)source;
    if (!stop_threads(engine))
        return false;
    struct conductor *conductor = &engine->conductor;
    for (int i = 0; i < WORKER_SLOT_COUNT; i++)
        worker_destroy(conductor->slots[i].worker);
    monitor_finish(&conductor->monitor);
    conductor->machine->ops->destroy(conductor->machine);
    wakeup_destroy(conductor->actor.wakeup);
    wakeup_destroy(conductor->news);
    ring_destroy(conductor->requests);
    ring_destroy(conductor->events);
    model_finish(&conductor->model);
    tally_clear(&conductor->tally);
    free(conductor->plan.stages);
    free(engine);
    return true;
}

static bool send_request(struct source *source, const struct request *request)
{
    const struct conductor *conductor = &((struct engine *)source)->conductor;
    const bool taken = ring_push(conductor->requests, request);
    wakeup_signal(conductor->actor.wakeup);
    return taken;
}

static bool next_event(struct source *source, struct event *event)
{
    return ring_pop(((struct engine *)source)->conductor.events, event);
}

/* Only an engine that runs on its caller's thread needs to be told the time. */
static void advance(struct source *source, int64_t elapsed_ns)
{
    struct engine *engine = (struct engine *)source;
    if (engine->is_unpaced)
        run_virtual(engine, elapsed_ns);
}

static void wait_for_events(struct source *source, int64_t timeout_ns)
{
    struct engine *engine = (struct engine *)source;
    if (engine->is_unpaced)
        run_virtual(engine, timeout_ns);
    else
        wakeup_wait(engine->conductor.news, timeout_ns);
}

struct source *engine_create(struct machine *machine, const struct engine_config *config)
{
    static const struct source_ops ops = {destroy, advance, wait_for_events, next_event,
                                          send_request};
    struct engine *engine = allocate(1, sizeof *engine);
    engine->source = (struct source){&ops, .speed = 1};
    struct conductor *conductor = &engine->conductor;
    conductor->machine = machine;
    conductor->config = *config;
    conductor->settings = config->settings;
    conductor->requests = ring_create(REQUEST_SLOTS, sizeof(struct request));
    conductor->events = ring_create(EVENT_SLOTS, sizeof(struct event));
    conductor->plan = (struct plan){
        .config = &conductor->config, .model = &conductor->model, .settings = &conductor->settings};
    conductor->news = wakeup_create();
    model_init(&conductor->model, false);
    engine->is_unpaced = machine_has_virtual_clock(machine) && !config->paced;
    bool started = conductor_start(conductor);
    if (started && machine_has_virtual_clock(machine) && config->paced)
        started = (engine->pacer = thread_start(pace, engine)) != NULL;
    if (!started) {
        conductor_emit(conductor,
                       (struct event){EVENT_STATUS, -1, .status = {GPU_FAILED, fault_no_thread}});
        conductor_emit(conductor,
                       (struct event){EVENT_SETTINGS, -1, .change.settings = config->settings});
        conductor_emit(conductor, (struct event){EVENT_PROGRESS, -1, .progress.done = true});
    }
    return &engine->source;
}
