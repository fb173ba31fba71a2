/* The engine thread. It never calls the driver: it puts the workers' events in their one order,
 * passes them on, and hands out the next job. conductor.c has the events, schedule.c the jobs. */
#pragma once

#include "engine/experiments/plan.h"
#include "engine/measure/monitor.h"
#include "engine/measure/worker.h"
#include "engine/run/tally.h"

/* The host's worker has the slot after the GPUs'. */
enum { HOST_SLOT = GPU_MAX, WORKER_SLOT_COUNT };

struct worker_slot {
    struct worker *worker;
    struct job job; /* the last one given */
    bool busy;
    bool undelivered; /* that job is not yet in the worker's ring */
    bool hung;
    bool force;
    bool link_asked;           /* a reading has been asked for during this generation's copies */
    int64_t sampling_since_ns; /* this job's first sample; NEVER before it */
    int64_t active_ns;         /* when we last used the GPU; 0 if never */
};

struct conductor {
    struct actor actor;
    struct machine *machine;
    struct engine_config config;
    struct ring *requests; /* of struct request */
    struct ring *events;   /* of struct event */
    struct wakeup news;

    struct monitor monitor;
    struct worker_slot slots[WORKER_SLOT_COUNT];
    struct model model;
    bool announced;  /* the machine has been passed on */
    bool blind;      /* the monitor is stuck, and its last readings have been withdrawn */
    uint64_t unread; /* GPUs whose first reading the start waits for */
    struct heartbeat heartbeat;
    struct host_budget host_budget;
    int64_t load_kept_ns, ticked_ns, results_sent_ns;

    struct settings settings;
    struct settings last_good;
    bool has_last_good;
    uint64_t request;
    uint64_t generation, jobs_given, jobs_before_pass;
    struct plan plan;
    size_t next_stage;
    struct stage stage; /* the one under way */
    bool stage_refused;
    int64_t began_ns, pass_began_ns;
    bool finished;
    struct tally tally;
};

/* False if no thread could be had. */
bool conductor_start(struct conductor *conductor);
void conductor_emit(struct conductor *conductor, struct event event);
/* Whether the event ring could take whatever one message or request leads to, besides the results
 * that are waiting in the tally. */
bool conductor_has_room(const struct conductor *conductor);

/* Announces new settings, and starts over if they change what is measured. */
void schedule_apply(struct conductor *conductor, struct settings settings, bool restart);
/* Starts the next stage, if the one before has ended. */
void schedule_advance(struct conductor *conductor);
void schedule_refused(struct conductor *conductor, int gpu, const struct fault *fault);
/* conductor_has_room keeps room for these. */
void schedule_send_results(struct conductor *conductor);
