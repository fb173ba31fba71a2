/* How copies are timed.
 *
 * Processes share a GPU in time slices of about 2 ms, so a short measurement sees an idle GPU
 * whatever else is running. Samples are therefore about 10 ms long, with no gaps between them.
 * There are four ways of timing:
 *
 *   One chain     Page-locked, D2D and peer copies, as drawn below (step_one_chain).
 *   Two chains    Page-locked H2D and D2H at once, each on its own stream (step_both_ways).
 *   Host's clock  Pageable and staged copies, copies that are waited for one by one, and jobs that
 *                 ask for it (time_by_host).
 *   Bursts        Gentle pace: a few milliseconds of copies, then a rest (step_gently). burst.h has
 *                 D2D's, and rests.h their times.
 *
 * A timestamp is a CUDA event. A segment is about 10 ms of copies in one direction between two
 * timestamps. A chain is a series of segments on one stream:
 *
 *                    T0            T1            T2            T3     timestamps
 *   stream:  lead-in | H2D segment | D2H segment | D2D segment | ...
 *            (untimed)
 *   in flight:       [ running     ][ queued     ]                    the host waits for T1
 *                                  [ running     ][ queued     ]      the host waits for T2
 *
 * Two segments are in flight, so the GPU has work while the host reads the older one's time and
 * queues another. A segment lasts from the timestamp before it to its own (T1 - T0, T2 - T1), so a
 * wait for another process counts against the direction that waited. The lead-in copy keeps the GPU
 * busy while T0 and the first segment are queued. Whenever a chain has emptied, it starts again
 * behind a new lead-in copy.
 *
 * A segment usually makes one sample. Several are joined if the copies are so small that 256 calls
 * do not fill 10 ms, or if a sample comes out under half its planned length. Beside other load
 * samples are longer, for the reasons in contention.h.
 *
 * Some copies are meant to compete with others: both ways on one GPU, both ways between two peers,
 * and synchronised GPUs, which all keep to the same direction for a direction window of 200 ms or
 * more. A segment that ran without its competitor would be too fast, so these are left out:
 *
 *   1. Both ways on one GPU: the first segment on each stream, since the other stream may not have
 *      started yet.
 *   2. Synchronised GPUs and two-way peer copies: the first two segments of each unbroken series in
 *      one direction, since the other GPU may not have started, or may still have two segments of
 *      the previous direction in flight. Also the last, since the other GPU may have moved on.
 *   3. Both ways on one GPU: the segments in flight when copying stops, and a segment after which
 *      its stream ran out of work, since the other stream may have been idle too.
 *
 * Rule 2 is waived if fewer than six copies fit in a direction window, as it could then leave no
 * samples at all. Bursts and samples by the host's clock are never left out here. The conductor
 * drops any sample that spans a stop of the process. */
#include "engine/measure/sampler.h"

#include "engine/base/random.h"

#include <math.h>
#include <string.h>

/* A segment has at most 256 copy calls, because the driver's launch queue blocks near a thousand
 * entries. Each chain reuses four timestamps in rotation; its two segments need three. */
enum { SEGMENT_MAX_CALLS = 256, TIMESTAMPS_PER_CHAIN = 4 };
/* Segments are only left out of a direction window that has room for this many copy calls. */
enum { WINDOW_MIN_SEGMENTS = 6 };
/* A key or a quit waits for the segments in flight, so a long sample is made of several. */
#define SEGMENT_MAX_NS (5.0 * SEGMENT_NS)
#define LEAD_IN_BYTES (16 * MIB)

#define BURST_LEAD_IN_BYTES MIB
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

/* Whether this GPU runs H2D and D2H at once, on streams 0 and 1. */
static bool runs_both_ways(const struct task *task)
{
    return task->job.spec.both_ways && task->job.spec.peer < 0;
}

/* Whether another GPU's copies are meant to run beside these. */
static bool has_partner(const struct task *task)
{
    return task->job.synchronised || (task->job.spec.both_ways && task->job.spec.peer >= 0);
}

static bool needs_host_clock(const struct task *task, enum direction direction)
{
    return task->job.spec.waited || task->job.host_clock ||
           (bit_has(DIRECTIONS_HOST, (int)direction) &&
            !memory_traits[task->job.spec.memory].locked);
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

static void send_one(struct sampler *sampler, const struct task *task, struct sample sample)
{
    struct direction_state *state = &sampler->directions[sample.direction];
    state->sent++;
    state->last_gb_per_s = (double)sample.bytes / (double)sample.elapsed_ns;
    sampler->sampled |= BIT(sample.direction);
    sample.pace = sampler->restraint == RESTRAIN_NOTHING ? PACE_FULL : PACE_GENTLE;
    if (sample.alone_ns)
        sampler->waits_known_ns = device_now(task->device);
    task_send(task, &(struct event){.type = EVENT_SAMPLE, .sample = sample});
}

/* Sends a sample. When both ways run at once, each D2H sample is followed by a BOTH sample, whose
 * rate is the sum of the latest H2D and D2H rates. */
static void send_sample(struct sampler *sampler, const struct task *task, struct sample sample)
{
    sample.elapsed_ns = MAX(sample.elapsed_ns, 1);
    send_one(sampler, task, sample);
    const double sum = sampler->directions[DIRECTION_D2H].last_gb_per_s +
                       sampler->directions[DIRECTION_H2D].last_gb_per_s;
    if (runs_both_ways(task) && sample.direction == DIRECTION_D2H && !isnan(sum)) {
        sample.direction = DIRECTION_BOTH;
        sample.bytes = (uint64_t)llround(sum * (double)sample.elapsed_ns);
        send_one(sampler, task, sample);
    }
}

/* Updates the expected time of one call, which decides how many calls the next segment gets. */
static void learn(struct direction_state *state, int64_t elapsed_ns, uint32_t calls)
{
    const double call_ns = (double)MAX(elapsed_ns, 1) / calls;
    state->call_ns = state->call_ns_measured ? (state->call_ns + call_ns) / 2 : call_ns;
    state->call_ns_measured = true;
}

static int place_timestamp(struct chain *chain, struct device *device, int stream)
{
    const int timestamp =
        stream * TIMESTAMPS_PER_CHAIN + (int)(chain->timestamps_placed++ % TIMESTAMPS_PER_CHAIN);
    device->ops->timestamp(device, stream, timestamp);
    return timestamp;
}

/* Starts a chain on an idle stream, and returns its first timestamp. An untimed lead-in copy keeps
 * the GPU busy while that timestamp and the first segment are queued behind it. */
static int begin_chain(struct chain *chain, struct task *task, int stream, enum direction direction,
                       uint64_t lead_in_bytes)
{
    struct copy lead_in = buffer_set_next_copy(&task->buffer_set, &task->job, direction);
    lead_in.size_bytes = MIN(lead_in.size_bytes, lead_in_bytes);
    lead_in.pieces = 1;
    task->device->ops->copy(task->device, stream, &lead_in);
    chain->oldest_began_ns = device_now(task->device);
    return place_timestamp(chain, task->device, stream);
}

/* Queues enough copies to bring the direction's sample up to `sample_ns`, then a timestamp. If that
 * needs over 256 calls or 50 ms, the sample continues in the next segment, unless it is a burst. */
static const struct segment *queue_segment(struct sampler *sampler, struct task *task, int stream,
                                           enum direction direction, int64_t sample_ns)
{
    struct chain *chain = &sampler->chains[stream];
    struct direction_state *state = &sampler->directions[direction];
    const bool is_burst = sampler->restraint == RESTRAIN_ALL;
    const double calls = round((double)(sample_ns - state->planned_ns) / state->call_ns);
    const double max_calls = CLAMP(floor(SEGMENT_MAX_NS / state->call_ns), 1, SEGMENT_MAX_CALLS);
    struct segment segment = {
        .direction = direction,
        .calls = (uint32_t)CLAMP(calls, 1, max_calls),
        .ends_sample = calls <= max_calls || is_burst,
        .from_timestamp = chain->count
                              ? chain->segments[chain->count - 1].timestamp
                              : begin_chain(chain, task, stream, direction,
                                            is_burst ? BURST_LEAD_IN_BYTES : LEAD_IN_BYTES),
    };
    if (task->job.probes && direction == DIRECTION_D2D && segment.ends_sample) {
        const double alone_ns =
            sampler->contention->probes ? sampler->contention->alone_call_ns : state->call_ns;
        segment.probe_calls = (uint32_t)CLAMP(round(PROBE_NS / alone_ns), 1, segment.calls);
        segment.probe_timestamp =
            WAKING_TIMESTAMP_COUNT + (int)(chain->timestamps_placed % TIMESTAMPS_PER_CHAIN);
    }
    const int64_t queueing_ns = device_now(task->device);
    for (uint32_t left = segment.calls; left > 0; left--) {
        if (left == segment.probe_calls)
            task->device->ops->timestamp(task->device, stream, segment.probe_timestamp);
        segment.bytes += task_copy(task, stream, direction);
    }
    segment.cpu_ns =
        task->job.times_calls ? (double)(device_now(task->device) - queueing_ns) : (double)NAN;
    segment.timestamp = place_timestamp(chain, task->device, stream);
    task->device->ops->submit(task->device, stream);
    segment.planned_ns = llround(segment.calls * state->call_ns);
    state->planned_ns = segment.ends_sample ? 0 : state->planned_ns + segment.planned_ns;
    state->promised += segment.ends_sample;
    chain->segments[chain->count] = segment;
    return &chain->segments[chain->count++];
}

/* Waits for a chain's oldest segment, and adds its bytes and time to its direction's sample. */
static struct segment finish_segment(struct sampler *sampler, struct device *device, int stream)
{
    struct chain *chain = &sampler->chains[stream];
    const struct segment segment = chain->segments[0];
    chain->segments[0] = chain->segments[1];
    chain->count--;
    device->ops->await(device, segment.timestamp);
    chain->oldest_began_ns = device_now(device);
    const int64_t elapsed_ns =
        device->ops->between_ns(device, segment.from_timestamp, segment.timestamp);
    struct direction_state *state = &sampler->directions[segment.direction];
    learn(state, elapsed_ns, segment.calls);
    if (segment.probe_calls)
        contention_add_probe(
            sampler->contention,
            device->ops->between_ns(device, segment.probe_timestamp, segment.timestamp),
            segment.probe_calls);
    state->sample_calls = (state->sample.bytes ? state->sample_calls : 0) + segment.calls;
    state->promised -= segment.ends_sample;
    state->sample = (struct sample){segment.direction, state->sample.bytes + segment.bytes,
                                    state->sample.elapsed_ns + elapsed_ns,
                                    segment.cpu_ns / (double)MAX(elapsed_ns, 1)};
    if (segment.probe_calls)
        state->sample.alone_ns = contention_alone_ns(sampler->contention, state->sample_calls);
    return segment;
}

/* Whether a synchronised GPU's copies are so slow that fewer than six fit in a direction window.
 * Leaving out three segments of each window could then leave no samples, so all are counted. */
static bool outlasts_windows(const struct sampler *sampler, const struct task *task)
{
    bool outlasts = false;
    FOR_EACH_BIT (direction,
                  task->job.synchronised && !runs_both_ways(task) ? task->job.directions : 0)
        outlasts |= WINDOW_MIN_SEGMENTS * sampler->directions[direction].call_ns >
                    (double)direction_window_ns(task->job.spec.size_bytes);
    return outlasts;
}

/* Whether the segment that has just ended may have run without the copies meant to run beside it,
 * and so be too fast. These are rules 1 and 2 at the top of this file. */
static bool ran_alone(const struct chain *chain, const struct task *task,
                      const struct segment *segment)
{
    if (!has_partner(task))
        return runs_both_ways(task) && chain->streak == 1;
    const bool last = chain->count == 0 || chain->segments[0].direction != segment->direction;
    return last || chain->streak <= SEGMENTS_IN_FLIGHT;
}

/* Finishes a chain's oldest segment, and sends its direction's sample if that is now complete. If
 * `counts` is false or the segment may have run alone, the sample so far is discarded. */
static void harvest(struct sampler *sampler, struct task *task, int stream, bool counts)
{
    const struct segment segment = finish_segment(sampler, task->device, stream);
    struct direction_state *state = &sampler->directions[segment.direction];
    struct chain *chain = &sampler->chains[stream];
    chain->streak = segment.direction == chain->streak_direction ? chain->streak + 1 : 1;
    chain->streak_direction = segment.direction;
    counts = counts && (!ran_alone(chain, task, &segment) || outlasts_windows(sampler, task));
    /* A sample under half its planned length could lie within a single time slice and miss other
     * load, so it is kept and joined to the direction's next segment. */
    const bool whole = segment.ends_sample &&
                       state->sample.elapsed_ns >= MIN(task->job.segment_ns, state->sample_ns) / 2;
    if (counts && whole)
        send_sample(sampler, task, state->sample);
    if (!counts || whole)
        state->sample = (struct sample){0};
}

/* Whether this thread was held up for so long that the GPU has finished all that was queued. A
 * segment added to the chain now would be charged for the idle time, so the caller empties the
 * chain and starts a new one. Segments planned to take 2 ms or less are not tested. */
static bool ran_dry(const struct chain *chain, struct device *device)
{
    return chain->count == 1 && chain->segments[0].planned_ns > 2 * NS_PER_MS &&
           device->ops->reached(device, chain->segments[0].timestamp);
}

/* Takes one sample by the host's clock, and returns how long it took. A copy call can return before
 * the data lands, so the clock stops only once the streams are empty. */
static int64_t time_by_host(struct sampler *sampler, struct task *task, int64_t sample_ns)
{
    struct device *device = task->device;
    const int streams = runs_both_ways(task) ? 2 : 1;
    const int64_t cpu_before_ns = device->ops->cpu_ns(device);
    const int64_t start_ns = device_now(device);
    uint64_t bytes[2] = {0, 0};
    /* With `host_clock`, page-locked copies come here too. Their calls return at once, so the clock
     * cannot tell when enough are queued, and their number is worked out in advance. */
    struct direction_state *state = &sampler->directions[sampler->direction];
    const double max_calls =
        task->job.host_clock ? (double)sample_ns / state->call_ns : (double)INFINITY;
    uint32_t calls = 0;
    do {
        for (int stream = 0; stream < streams; stream++)
            bytes[stream] +=
                task_copy(task, stream, streams == 2 ? (enum direction)stream : sampler->direction);
        for (int stream = 0; task->job.spec.waited && stream < streams; stream++)
            device->ops->drain(device, stream);
    } while (++calls < max_calls && device_now(device) - start_ns < sample_ns * 9 / 10 &&
             !device_failed(device));
    for (int stream = 0; stream < streams; stream++)
        device->ops->drain(device, stream);
    const int64_t elapsed_ns = MAX(device_now(device) - start_ns, 1);
    learn(state, elapsed_ns, calls);
    const double cores = (double)(device->ops->cpu_ns(device) - cpu_before_ns) / (double)elapsed_ns;
    for (int stream = 0; stream < streams; stream++)
        send_sample(sampler, task,
                    (struct sample){streams == 2 ? (enum direction)stream : sampler->direction,
                                    bytes[stream], elapsed_ns, cores});
    return elapsed_ns;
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
     * (rule 3). */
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
