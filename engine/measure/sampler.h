/* Chooses what to copy next and how to time it, at each pace. The top of timing.c explains the ways
 * of timing and the words segment and chain. */
#pragma once

#include "engine/measure/contention.h"
#include "engine/measure/rests.h"

enum { SEGMENTS_IN_FLIGHT = 2 };

/* About 10 ms of copies in one direction, between two timestamps. */
struct segment {
    enum direction direction;
    uint32_t calls;
    uint64_t bytes;
    int64_t planned_ns;
    double cpu_ns; /* spent queueing its copies; NAN unless the job times its calls */
    bool ends_sample;
    int from_timestamp, timestamp;
    uint32_t probe_calls; /* the last calls, which follow `probe_timestamp`; 0 for no probe */
    int probe_timestamp;
};

/* The segments in flight on one stream. Each starts at the timestamp that ends the one before. */
struct chain {
    struct segment segments[SEGMENTS_IN_FLIGHT]; /* oldest first */
    int count;
    unsigned timestamps_placed;
    /* Roughly when the oldest segment started, by the host's clock. */
    int64_t oldest_began_ns;
    uint64_t streak; /* how many segments in a row have finished in `streak_direction` */
    enum direction streak_direction;
};

/* What the sampler keeps for each direction. */
struct direction_state {
    double call_ns; /* how long one call is expected to take */
    bool call_ns_measured;
    int64_t sample_ns;     /* how long the sample that is being queued should be */
    uint64_t sample_calls; /* how many calls `sample` holds */
    int64_t planned_ns;    /* the expected time of what is queued so far for the next sample */
    struct sample sample;  /* the sum of the finished segments that are not yet sent */
    /* Samples sent for this job, and samples whose last segment is still in flight. */
    uint32_t sent, promised;
    double last_gb_per_s;
};

/* A zeroed sampler is idle. */
struct sampler {
    struct chain chains[2]; /* the second is for D2H when both ways run at once */
    struct direction_state directions[DIRECTION_COUNT];
    enum direction direction;
    uint64_t sampled;         /* the directions with a sample since copying last started */
    enum restraint restraint; /* in force; it follows the task's once nothing is in flight */
    struct rests rests;
    double d2d_ns_per_byte; /* in the last burst, with the GPU to itself; 0 before one */
    int64_t waits_known_ns; /* when a D2D sample last told how long it had waited */
    /* Each engine has its own, since one call of a graph or a batch makes many copies. */
    struct contention contentions[ENGINE_COUNT];
    struct contention *contention; /* the job's */
    uint64_t generation;           /* of the jobs that they have seen */
};

void sampler_begin(struct sampler *sampler, const struct task *task);
/* Sets a first guess at how long one copy call takes in a direction. */
void sampler_expect(struct sampler *sampler, const struct task *task, enum direction direction,
                    int64_t call_ns);
/* Does one step, and returns STEP_AGAIN, STEP_DONE or the time of the next step. With `wind_down`
 * it queues nothing new, and returns STEP_DONE once nothing is in flight. */
int64_t sampler_step(struct sampler *sampler, struct task *task, bool wind_down);
/* Whether each direction has had a sample since copying last started. The worker waits for this
 * before it winds down for a data check, or very long copies might never give a sample. */
bool sampler_has_covered(const struct sampler *sampler, const struct task *task);
/* Waits for the segments in flight, and discards them. */
void sampler_abandon(struct sampler *sampler, struct device *device);
