/* A worker is the only thread that uses its GPU. It takes jobs from one ring and answers on
 * another; a new job ends the one before. The worker for gpu -1 measures the host. */
#pragma once

#include "engine/base/heartbeat.h"
#include "engine/base/ring.h"
#include "engine/measure/actor.h"
#include "engine/measure/budget.h"
#include "engine/measure/job.h"

struct worker {
    struct actor actor;
    _Atomic enum restraint restraint; /* for jobs at auto pace; the conductor sets it */
    struct ring *jobs;                /* of struct job */
    struct ring *messages;            /* of struct message */
};

/* What all workers have in common. All of it must outlive them. */
struct worker_shared {
    struct machine *machine;
    const struct inventory *inventory;
    struct actor *listener; /* is woken for each message */
    struct host_budget *host_budget;
    const struct heartbeat *heartbeat;
};

/* NULL if its thread could not be started. */
struct worker *worker_create(struct worker_shared shared, int gpu);
/* Call this only after its actor has been joined. */
void worker_destroy(struct worker *worker);
