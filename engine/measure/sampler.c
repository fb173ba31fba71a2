#include "engine/measure/sampler.h"

#include "engine/base/random.h"
#include "engine/measure/timing.h"

#include <math.h>
#include <string.h>

#define LOOK_EVERY_NS (150 * NS_PER_MS)

/* The direction to copy in after `direction`, which is -1 at the start of a job. Normally it is the
 * job's next one. Synchronised GPUs all take the direction from the clock, so that they copy the
 * same way at once over the PCIe lanes that they share. A GPU that has fallen behind the clock
 * moves on by one direction only, so it skips none even if a copy outlasts a direction window. */
static enum direction direction_after(const struct task *task, int direction)
{
    const struct job *job = &task->job;
    if (!job->synchronised)
        return task_next_direction(task, direction);
    const int64_t window = device_now(task->device) / direction_window_ns(job->spec.size_bytes);
    enum direction due = task_next_direction(task, -1);
    for (int64_t skipped = window % bit_count(job->directions); skipped > 0; skipped--)
        due = task_next_direction(task, (int)due);
    return direction < 0 || direction == (int)due ? due : task_next_direction(task, direction);
}

static void reset_streaks(struct sampler *sampler)
{
    for (size_t i = 0; i < COUNT_OF(sampler->chains); i++)
        sampler->chains[i].streak = 0;
    sampler->sampled = 0;
}

void sampler_begin(struct sampler *sampler, const struct task *task)
{
    for (int i = 0; i < DIRECTION_COUNT; i++) {
        const struct direction_state *old = &sampler->directions[i];
        sampler->directions[i] = (struct direction_state){.call_ns = old->call_ns,
                                                          .call_ns_measured = old->call_ns_measured,
                                                          .last_gb_per_s = NAN};
    }
    if (sampler->generation != task->job.generation) {
        memset(sampler->contentions, 0, sizeof sampler->contentions);
        sampler->rests = (struct rests){0};
        sampler->d2d_ns_per_byte = 0;
    }
    sampler->generation = task->job.generation;
    sampler->contention = &sampler->contentions[task->job.spec.engine];
    sampler->direction = direction_after(task, -1);
    reset_streaks(sampler);
}

void sampler_expect(struct sampler *sampler, const struct task *task, enum direction direction,
                    int64_t call_ns)
{
    /* The guess comes from a single copy, and a D2D copy may have spent nearly all of that time
     * waiting for a time slice. So cap the guess at 10 us plus the time at 50 GB/s, which is slower
     * than any GPU's memory. */
    if (direction == DIRECTION_D2D && !engine_traits[task->job.spec.engine].batches)
        call_ns = MIN(call_ns, 10 * NS_PER_US + (int64_t)task->job.spec.size_bytes / 50);
    sampler->directions[direction].call_ns =
        (double)MAX(call_ns, 1) * MAX(task->graphs.copies[direction], 1);
    sampler->directions[direction].call_ns_measured = false;
}

void sampler_abandon(struct sampler *sampler, struct device *device)
{
    for (size_t i = 0; i < COUNT_OF(sampler->chains); i++) {
        struct chain *chain = &sampler->chains[i];
        if (chain->count > 0)
            device->ops->await(device, chain->segments[chain->count - 1].timestamp);
        chain->count = 0;
    }
}

static uint64_t reported_directions(const struct task *task)
{
    return task->job.directions | (runs_both_ways(task) ? BIT(DIRECTION_BOTH) : 0);
}

bool sampler_has_covered(const struct sampler *sampler, const struct task *task)
{
    return (reported_directions(task) & ~sampler->sampled) == 0;
}

/* Whether the job still lacks samples in some direction, or has time left. */
static bool wants_more(const struct sampler *sampler, const struct task *task)
{
    /* A segment in flight is counted in advance only if no segments are left out. Otherwise it may
     * never become a sample. */
    const bool all_count = !runs_both_ways(task) && !has_partner(task);
    const bool needs_samples = !task->job.is_lease || sampler->restraint == RESTRAIN_NOTHING;
    FOR_EACH_BIT (direction, needs_samples ? reported_directions(task) : 0) {
        const struct direction_state *state = &sampler->directions[direction];
        if (state->sent + (all_count ? state->promised : 0) < task->job.samples)
            return true;
    }
    return device_now(task->device) < task->end_ns;
}

/* Most of Live's CPU time goes into copy calls, and D2D, being thirty times as fast, makes the
 * most. So where the directions take turns, its samples are shorter. A round then takes 36 ms,
 * which is no whole number of frames at any usual rate. */
static int64_t usual_sample_ns(const struct job *job, enum direction direction)
{
    if (!job->probes || job->directions != DIRECTIONS_ALL || job->segment_ns != SEGMENT_NS)
        return job->segment_ns;
    return (direction == DIRECTION_D2D ? 5400 : 15300) * NS_PER_US;
}

static void take_d2d_burst(struct sampler *sampler, struct task *task)
{
    const double guess = sampler->directions[DIRECTION_D2D].call_ns /
                         (double)task->job.spec.size_bytes /
                         MAX(task->graphs.copies[DIRECTION_D2D], 1);
    /* Without rests, rounds of one length could keep step with a program's frames. */
    const double uncounted = sampler->restraint == RESTRAIN_NOTHING && !task->job.whole_frames
                                 ? random_unit(&sampler->rests.random)
                                 : 0;
    const struct burst burst = burst_take(
        task, rests_burst_span_ns(&sampler->rests), llround(uncounted * (double)BURST_FRAME_NS),
        sampler->d2d_ns_per_byte > 0 ? sampler->d2d_ns_per_byte : guess);
    sampler->d2d_ns_per_byte = burst.ns_per_byte;
    rests_after_d2d(&sampler->rests, device_now(task->device), &burst);
    send_sample(sampler, task, burst.sample);
}

/* Whether the next sample is D2D's, and is to be a burst. */
static bool is_burst_next(const struct sampler *sampler, const struct task *task)
{
    if (sampler->direction != DIRECTION_D2D || sampler->directions[DIRECTION_D2D].planned_ns > 0)
        return false;
    const struct job *job = &task->job;
    const struct rests *rests = &sampler->rests;
    /* Where probes cannot tell whether D2D waits, a burst looks now and then. While it does wait,
     * all samples are bursts, since a few long copies would meet too many waits or too few. */
    const bool looks = job->probes && job->segment_ns == SEGMENT_NS &&
                       sampler->contention->probes > 2 &&
                       !contention_alone_ns(sampler->contention, 1);
    const bool waits = rests->count && sample_waited_percent(
                                           &rests->recent[(rests->count - 1) % RECENT_BURSTS]) >= 5;
    const bool is_blind =
        looks && (waits || device_now(task->device) - sampler->waits_known_ns > LOOK_EVERY_NS);
    return sampler->restraint == RESTRAIN_D2D || task->job.whole_frames || is_blind;
}

/* Moves on to the next direction, past a D2D that is resting. */
static void take_turn(struct sampler *sampler, const struct task *task)
{
    sampler->direction = direction_after(task, (int)sampler->direction);
    if (sampler->direction == DIRECTION_D2D && sampler->restraint == RESTRAIN_D2D &&
        device_now(task->device) < sampler->rests.d2d_due_ns)
        sampler->direction = task_next_direction(task, DIRECTION_D2D);
}

/* Tops the chain up to two segments and finishes the older one. A direction that needs the host's
 * clock is timed once the chain has emptied. */
static int64_t step_one_chain(struct sampler *sampler, struct task *task, bool wind_down)
{
    const struct chain *chain = &sampler->chains[0];
    if (ran_dry(chain, task->device))
        harvest(sampler, task, 0, true);
    while (!wind_down && chain->count < SEGMENTS_IN_FLIGHT && wants_more(sampler, task) &&
           !needs_host_clock(task, sampler->direction) && !is_burst_next(sampler, task)) {
        struct direction_state *state = &sampler->directions[sampler->direction];
        if (state->planned_ns == 0)
            state->sample_ns =
                task->job.synchronised || sampler->restraint == RESTRAIN_D2D
                    ? task->job.segment_ns
                    : contention_sample_ns(sampler->contention, sampler->direction,
                                           usual_sample_ns(&task->job, sampler->direction),
                                           sampler->directions[DIRECTION_D2D].call_ns);
        if (queue_segment(sampler, task, 0, sampler->direction, state->sample_ns)->ends_sample)
            take_turn(sampler, task);
    }
    if (chain->count > 0) {
        harvest(sampler, task, 0, true);
        return STEP_AGAIN;
    }
    if (wind_down || !wants_more(sampler, task))
        return STEP_DONE;
    if (needs_host_clock(task, sampler->direction))
        time_by_host(sampler, task, task->job.segment_ns);
    else if (is_burst_next(sampler, task))
        take_d2d_burst(sampler, task);
    else
        return STEP_AGAIN;
    take_turn(sampler, task);
    return STEP_AGAIN;
}

/* Keeps two segments in flight on each stream, and finishes the one that should end first. */
static int64_t step_both_ways(struct sampler *sampler, struct task *task, bool wind_down)
{
    /* The segments still in flight may end with nothing coming the other way, so they are left out
     * (rule 3 in timing.c). */
    if (wind_down || !wants_more(sampler, task)) {
        for (int stream = 0; stream < 2; stream++)
            while (sampler->chains[stream].count > 0)
                harvest(sampler, task, stream, false);
        return STEP_DONE;
    }
    for (int stream = 0; stream < 2; stream++)
        if (ran_dry(&sampler->chains[stream], task->device))
            harvest(sampler, task, stream, false);
    for (int depth = 1; depth <= SEGMENTS_IN_FLIGHT; depth++)
        for (int stream = 0; stream < 2; stream++)
            if (sampler->chains[stream].count < depth)
                queue_segment(sampler, task, stream, (enum direction)stream, task->job.segment_ns);
    int64_t ends_ns[2];
    for (int stream = 0; stream < 2; stream++)
        ends_ns[stream] = sampler->chains[stream].oldest_began_ns +
                          sampler->chains[stream].segments[0].planned_ns;
    harvest(sampler, task, ends_ns[1] < ends_ns[0], true);
    return STEP_AGAIN;
}

/* Times one burst over the link, and returns how long it took. */
static int64_t take_link_burst(struct sampler *sampler, struct task *task, enum direction first)
{
    const int streams = runs_both_ways(task) ? 2 : 1;
    int64_t busy_ns = 0;
    sampler->direction = first;
    if (needs_host_clock(task, first))
        return time_by_host(sampler, task, LINK_BURST_NS);
    for (int stream = 0; stream < streams; stream++)
        queue_segment(sampler, task, stream, (enum direction)((int)first + stream), LINK_BURST_NS);
    for (int stream = 0; stream < streams; stream++) {
        const struct segment burst = finish_segment(sampler, task->device, stream);
        struct direction_state *state = &sampler->directions[burst.direction];
        /* A wait for another program cost that program nothing. */
        busy_ns = MAX(busy_ns, MIN(state->sample.elapsed_ns, burst.planned_ns));
        send_sample(sampler, task, state->sample);
        state->sample = (struct sample){0};
    }
    return busy_ns;
}

static int64_t step_gently(struct sampler *sampler, struct task *task, bool wind_down)
{
    struct rests *rests = &sampler->rests;
    const uint64_t links =
        runs_both_ways(task) ? BIT(DIRECTION_H2D) : task->job.directions & DIRECTIONS_HOST;
    const int64_t link_due_ns = links ? rests->link_due_ns : NEVER;
    const int64_t d2d_due_ns =
        bit_has(task->job.directions, DIRECTION_D2D) ? rests->d2d_due_ns : NEVER;
    const int64_t now_ns = device_now(task->device);
    if (wind_down || !wants_more(sampler, task))
        return STEP_DONE;
    if (now_ns >= link_due_ns) {
        int64_t busy_ns = 0;
        FOR_EACH_BIT (direction, links) {
            const int64_t took_ns = take_link_burst(sampler, task, (enum direction)direction);
            busy_ns = MAX(busy_ns, took_ns);
        }
        rests_after_link(rests, now_ns, busy_ns);
    } else if (now_ns >= d2d_due_ns) {
        take_d2d_burst(sampler, task);
    } else {
        return MIN(MIN(link_due_ns, d2d_due_ns), task->job.is_lease ? task->end_ns : NEVER);
    }
    return STEP_AGAIN;
}

/* A sample that was begun at one pace is not finished at another. */
static void follow_restraint(struct sampler *sampler, const struct task *task, enum restraint now)
{
    for (int i = 0; i < DIRECTION_COUNT; i++) {
        sampler->directions[i].sample = (struct sample){0};
        sampler->directions[i].planned_ns = 0;
    }
    if (sampler->restraint == RESTRAIN_NOTHING)
        sampler->rests = (struct rests){0};
    memset(sampler->contentions, 0, sizeof sampler->contentions);
    sampler->restraint = now;
    sampler->direction = direction_after(task, -1);
}

int64_t sampler_step(struct sampler *sampler, struct task *task, bool wind_down)
{
    const enum restraint wanted = task_restraint(task);
    if (wanted != sampler->restraint && !sampler->chains[0].count && !sampler->chains[1].count)
        follow_restraint(sampler, task, wanted);
    const bool changes = wanted != sampler->restraint;
    int64_t next_ns = STEP_AGAIN;
    if (sampler->restraint == RESTRAIN_ALL ||
        (sampler->restraint == RESTRAIN_D2D && task->job.directions == BIT(DIRECTION_D2D)))
        next_ns = step_gently(sampler, task, wind_down);
    else if (runs_both_ways(task) && !needs_host_clock(task, DIRECTION_H2D))
        next_ns = step_both_ways(sampler, task, wind_down || changes);
    else
        next_ns = step_one_chain(sampler, task, wind_down || changes);
    if (next_ns == STEP_DONE)
        reset_streaks(sampler);
    return next_ns == STEP_DONE && changes && !wind_down ? STEP_AGAIN : next_ns;
}
