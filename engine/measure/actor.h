/* Step functions, and the two ways of running them.
 *
 * An actor does a short piece of work and says when it wants to run next. With a real clock each
 * actor has a thread. With a virtual one they all run on the caller's thread in the order of their
 * times, which makes a simulated run quick and the same every time. */
#pragma once

#include "engine/device/device.h"
#include "engine/os/thread.h"

#include <stdatomic.h>

/* How long a step may take before it counts as hung: probing the machine, opening a GPU, and any
 * other step. The first two are long because, without persistence mode, starting the driver takes
 * seconds for each GPU. */
#define PROBE_TIMEOUT_NS (60 * NS_PER_S)
#define OPEN_TIMEOUT_NS (20 * NS_PER_S)
#define STEP_TIMEOUT_NS (5 * NS_PER_S)

struct actor {
    int64_t (*step)(void *self); /* returns when to step again: 0 is now, NEVER is when woken */
    void (*finish)(void *self);  /* on the actor's own thread; may be NULL */
    void *self;
    _Atomic int64_t timeout_ns; /* how long the present step may take before it counts as hung */

    struct machine *machine;
    _Atomic int64_t stepping_since_ns;
    atomic_bool stopping;
    struct thread *thread; /* NULL with a virtual clock */
    struct wakeup *wakeup;
    int64_t wake_ns, busy_until_ns; /* with a virtual clock */
};

/* `actor` must be zeroed. It can be woken from this call on, even before it is started. */
void actor_init(struct actor *actor, struct machine *machine, int64_t (*step)(void *self),
                void *self);
/* False if its thread could not be started. */
bool actor_start(struct actor *actor);
void actor_wake(struct actor *actor);
/* Whether one step has outlasted its timeout, not counting time before `since_ns`. */
bool actor_is_hung(const struct actor *actor, int64_t now_ns, int64_t since_ns);
/* These two accept an actor that was never started. actor_join returns false if the actor is still
 * running at `deadline_ns`, which is on the monotonic clock. */
void actor_ask_to_stop(struct actor *actor);
bool actor_join(struct actor *actor, int64_t deadline_ns);

/* How long to wait for threads when quitting, which must take under a second even if one is stuck
 * in the driver. */
#define STOP_TIMEOUT_NS (700 * NS_PER_MS)

/* For a virtual clock only. The first gives the time of the actor's next step, and the second runs
 * that step. */
int64_t actor_due_ns(const struct actor *actor);
void actor_step_at(struct actor *actor, int64_t now_ns);
