/* The one thread that may use a GPU. It takes jobs from one ring and answers on another; a new job
 * ends the one before. The worker for gpu -1 measures the host. */
#pragma once

#include "engine/actor.h"
#include "engine/base/ring.h"
#include "engine/measure/job.h"

struct worker_state;

struct worker {
    struct actor actor;
    struct ring *jobs;     /* of struct job */
    struct ring *messages; /* of struct message */
    struct worker_state *state;
};

/* `listener` is woken for each message. It and the inventory must outlive the worker. */
struct worker *worker_create(struct machine *machine, const struct inventory *inventory, int gpu,
                             struct actor *listener);
/* After its actor has been joined. */
void worker_destroy(struct worker *worker);
