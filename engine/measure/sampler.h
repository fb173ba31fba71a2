/* Turns copies into samples. docs/method.md gives the reasons for each way of timing.
 *
 * Page-locked copies are timed by a chain: directions take turns on one stream, a timestamp follows
 * each turn, two turns are in flight, and a turn lasts from the timestamp before it to its own. No
 * time falls between turns, so a wait for another process is counted against the direction that
 * waited. */
#pragma once

#include "engine/measure/task.h"

enum { SEGMENTS_IN_FLIGHT = 2 };

struct segment {
    enum direction direction;
    uint32_t calls;
    uint64_t bytes;
    int64_t planned_ns;
    bool ends_sample;
    int from_timestamp, timestamp;
};

struct chain {
    struct segment segments[SEGMENTS_IN_FLIGHT]; /* oldest first */
    int count;
    unsigned timestamps_placed;
    int64_t oldest_began_ns;
    uint64_t streak; /* how many turns on end have finished in `streak_direction` */
    enum direction streak_direction;
};

struct direction_state {
    double call_ns; /* how long one call is expected to take */
    bool call_ns_measured;
    int64_t planned_ns;   /* of the sample being queued */
    struct sample sample; /* being collected */
    uint32_t sent, promised;
    double last_gb_per_s;
};

/* Zeroed memory is an idle one. */
struct sampler {
    struct chain chains[2]; /* the second is for D2H when both ways run at once */
    struct direction_state directions[DIRECTION_COUNT];
    enum direction direction;
    uint64_t sampled; /* the directions that have had a sample since it last stood still */
    int64_t next_burst_ns;
};

void sampler_begin(struct sampler *sampler, const struct task *task);
/* A first guess at a direction's time for one call. */
void sampler_expect(struct sampler *sampler, const struct task *task, enum direction direction,
                    int64_t call_ns);
/* With `wind_down` it queues nothing new, and is STEP_DONE when nothing is in flight. */
int64_t sampler_step(struct sampler *sampler, struct task *task, bool wind_down);
/* Whether each direction has had a sample since the last start. Winding down before that could
 * keep very long copies from ever being counted. */
bool sampler_has_covered(const struct sampler *sampler, const struct task *task);
/* Waits for what is in flight, and forgets it. */
void sampler_abandon(struct sampler *sampler, struct device *device);
