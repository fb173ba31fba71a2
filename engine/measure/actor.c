#include "engine/measure/actor.h"

#include "engine/os/clock.h"

static void run_thread(void *argument)
{
    struct actor *actor = argument;
    while (!actor->stopping) {
        actor->stepping_since_ns = machine_now(actor->machine);
        const int64_t wake_ns = actor->step(actor->self);
        actor->stepping_since_ns = NEVER;
        if (wake_ns > 0)
            wakeup_wait(actor->wakeup, wake_ns - machine_now(actor->machine));
    }
    if (actor->finish)
        actor->finish(actor->self);
}

void actor_init(struct actor *actor, struct machine *machine, int64_t (*step)(void *self),
                void *self)
{
    actor->step = step;
    actor->self = self;
    actor->machine = machine;
    actor->stepping_since_ns = NEVER;
    actor->wakeup = wakeup_create();
}

bool actor_start(struct actor *actor)
{
    if (machine_has_virtual_clock(actor->machine))
        return true;
    actor->thread = thread_start(run_thread, actor);
    return actor->thread;
}

void actor_wake(struct actor *actor)
{
    if (machine_has_virtual_clock(actor->machine))
        actor->wake_ns = MIN(actor->wake_ns, machine_now(actor->machine));
    else
        wakeup_signal(actor->wakeup);
}

bool actor_is_hung(const struct actor *actor, int64_t now_ns, int64_t since_ns)
{
    if (machine_has_virtual_clock(actor->machine) && actor->busy_until_ns <= now_ns)
        return false;
    const int64_t stepping_since_ns = actor->stepping_since_ns;
    return now_ns - MAX(stepping_since_ns, since_ns) > actor->timeout_ns;
}

void actor_ask_to_stop(struct actor *actor)
{
    actor->stopping = true;
    if (actor->thread)
        wakeup_signal(actor->wakeup);
}

bool actor_join(struct actor *actor, int64_t deadline_ns)
{
    if (actor->thread) {
        if (!thread_join(actor->thread, deadline_ns - monotonic_ns()))
            return false;
        actor->thread = NULL;
    } else if (actor->finish) {
        actor->finish(actor->self);
    }
    return true;
}

int64_t actor_due_ns(const struct actor *actor)
{
    return MAX(actor->wake_ns, actor->busy_until_ns);
}

void actor_step_at(struct actor *actor, int64_t now_ns)
{
    struct machine *machine = actor->machine;
    machine->ops->set_clock(machine, now_ns);
    actor->stepping_since_ns = now_ns;
    actor->wake_ns = actor->step(actor->self);
    actor->busy_until_ns = machine_now(machine);
}
