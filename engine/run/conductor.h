/* The conductor is the engine's central thread. It merges the events of the workers and the monitor
 * in order of time, passes them on, and hands out jobs. It never calls the driver. conductor.c
 * handles the events, and schedule.c the jobs. */
#pragma once

#include "engine/experiments/plan.h"
#include "engine/measure/monitor.h"
#include "engine/measure/worker.h"
#include "engine/run/pacer.h"
#include "engine/run/tally.h"

/* Each GPU's worker slot has the GPU's index. The host's worker slot comes after them. */
enum { HOST_SLOT = GPU_MAX, WORKER_SLOT_COUNT };

struct worker_slot {
    struct worker *worker;
    struct job job; /* the last one given */
    struct pacer pacer;
    bool busy;
    bool undelivered; /* that job is not yet in the worker's ring */
    bool hung;
    bool force;
    bool link_asked;           /* the monitor was woken to read the link in this generation */
    int64_t sampling_since_ns; /* this job's first sample; NEVER before it */
    int64_t active_ns;         /* when we last used the GPU; 0 if never */
};

struct conductor {
    struct actor actor;
    struct machine *machine;
    struct engine_config config;
    struct ring *requests; /* of struct request */
    struct ring *events;   /* of struct event */
    struct wakeup *news;

    struct monitor monitor;
    struct worker_slot slots[WORKER_SLOT_COUNT];
    struct model model;
    bool announced;  /* the machine's description has been sent */
    bool blind;      /* the monitor is stuck, and its last readings have been withdrawn */
    uint64_t unread; /* GPUs with no telemetry yet; measuring waits for them */
    struct heartbeat heartbeat;
    struct host_budget host_budget;
    int64_t load_kept_ns, ticked_ns, results_sent_ns;
    int64_t load_due_ns; /* when the built-in load can be taken to be at work; 0 without one */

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

/* False if a thread could not be started. */
bool conductor_start(struct conductor *conductor);
void conductor_emit(struct conductor *conductor, struct event event);
/* Whether the event ring has room for all the events that one message or request can cause, plus
 * the results that are waiting in the tally. */
bool conductor_has_room(const struct conductor *conductor);

/* Tells the worker and the model what auto pace has chosen for a GPU. */
void conductor_tell_pace(struct conductor *conductor, int gpu);

/* Announces new settings, and starts over if they change what is measured. */
void schedule_apply(struct conductor *conductor, struct settings settings, bool restart);
/* Starts the next stage, if the one before has ended. */
void schedule_advance(struct conductor *conductor);
void schedule_refused(struct conductor *conductor, int gpu, const struct fault *fault);
/* Sends the results that have changed. They always fit, since conductor_has_room counts them. */
void schedule_send_results(struct conductor *conductor);
