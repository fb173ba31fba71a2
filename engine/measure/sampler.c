#include "engine/measure/sampler.h"

#include <math.h>

/* The driver's launch queue blocks near a thousand entries. */
enum { SEGMENT_MAX_CALLS = 256, TIMESTAMPS_PER_CHAIN = 4 };
enum { WINDOW_MIN_SEGMENTS = 6 };
#define LEAD_IN_BYTES (16 * MIB)

/* Gentle pace keeps the GPU for well under a hundredth of the time. */
#define BURST_NS NS_PER_MS
#define BURST_LEAD_IN_BYTES MIB
#define BURST_EVERY_NS (500 * NS_PER_MS)
#define BURST_REST_FACTOR 150
/* A longer wait before a burst is another process's time slice, not the cost of starting. */
#define BURST_START_NS (300 * NS_PER_US)

/* GPUs in step go by the clock, so that they meet on the lanes that they share. One whose copies
 * outlast a spell still comes to every direction. */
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
    sampler->direction = direction_after(task, -1);
    reset_streaks(sampler);
    if (task->job.spec.pace != PACE_GENTLE)
        sampler->next_burst_ns = 0;
}

void sampler_expect(struct sampler *sampler, const struct task *task, enum direction direction,
                    int64_t call_ns)
{
    /* One D2D copy may have spent nearly all of its time waiting for a time slice. No GPU's memory
     * is slower than 50 GB/s. */
    if (direction == DIRECTION_D2D && !engine_traits[task->job.spec.engine].batches)
        call_ns = MIN(call_ns, 10 * NS_PER_US + (int64_t)task->job.spec.size_bytes / 50);
    sampler->directions[direction].call_ns = (double)MAX(call_ns, 1);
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

static bool wants_more(const struct sampler *sampler, const struct task *task)
{
    /* Where some turns are left out, one in flight may never become a sample. */
    const bool all_count = !runs_both_ways(task) && !has_partner(task);
    FOR_EACH_BIT (direction, reported_directions(task)) {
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
    task_send(task, &(struct event){.type = EVENT_SAMPLE, .sample = sample});
}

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

/* An untimed copy keeps the GPU busy while the first timestamp and turn are queued behind it. */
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

static const struct segment *queue_segment(struct sampler *sampler, struct task *task, int stream,
                                           enum direction direction, int64_t sample_ns)
{
    struct chain *chain = &sampler->chains[stream];
    struct direction_state *state = &sampler->directions[direction];
    const double calls = round((double)(sample_ns - state->planned_ns) / state->call_ns);
    struct segment segment = {
        .direction = direction,
        .calls = (uint32_t)CLAMP(calls, 1, SEGMENT_MAX_CALLS),
        .ends_sample = calls <= SEGMENT_MAX_CALLS || sample_ns == BURST_NS,
        .from_timestamp =
            chain->count ? chain->segments[chain->count - 1].timestamp
                         : begin_chain(chain, task, stream, direction,
                                       sample_ns == BURST_NS ? BURST_LEAD_IN_BYTES : LEAD_IN_BYTES),
    };
    for (uint32_t i = 0; i < segment.calls; i++)
        segment.bytes += task_copy(task, stream, direction);
    segment.timestamp = place_timestamp(chain, task->device, stream);
    segment.planned_ns = llround(segment.calls * state->call_ns);
    state->planned_ns = segment.ends_sample ? 0 : state->planned_ns + segment.planned_ns;
    state->promised += segment.ends_sample;
    chain->segments[chain->count] = segment;
    return &chain->segments[chain->count++];
}

/* Waits for a chain's oldest turn, and adds it to its direction's sample. */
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
    state->promised -= segment.ends_sample;
    state->sample = (struct sample){segment.direction, state->sample.bytes + segment.bytes,
                                    state->sample.elapsed_ns + elapsed_ns, NAN};
    return segment;
}

/* With copies this long, a direction may get too few turns on end to leave any out. */
static bool outlasts_windows(const struct sampler *sampler, const struct task *task)
{
    bool outlasts = false;
    FOR_EACH_BIT (direction,
                  task->job.synchronised && !runs_both_ways(task) ? task->job.directions : 0)
        outlasts |= WINDOW_MIN_SEGMENTS * sampler->directions[direction].call_ns >
                    (double)direction_window_ns(task->job.spec.size_bytes);
    return outlasts;
}

/* Whether a turn that has just ended may have missed the copies that were to run beside it. */
static bool ran_alone(const struct chain *chain, const struct task *task,
                      const struct segment *segment)
{
    if (!has_partner(task))
        return runs_both_ways(task) && chain->streak == 1;
    const bool last = chain->count == 0 || chain->segments[0].direction != segment->direction;
    return last || chain->streak <= SEGMENTS_IN_FLIGHT;
}

static void harvest(struct sampler *sampler, struct task *task, int stream, bool counts)
{
    const struct segment segment = finish_segment(sampler, task->device, stream);
    struct direction_state *state = &sampler->directions[segment.direction];
    struct chain *chain = &sampler->chains[stream];
    chain->streak = segment.direction == chain->streak_direction ? chain->streak + 1 : 1;
    chain->streak_direction = segment.direction;
    counts = counts && (!ran_alone(chain, task, &segment) || outlasts_windows(sampler, task));
    /* One that came out short could lie within a single time slice: it joins the next. */
    const bool whole = segment.ends_sample && state->sample.elapsed_ns >= task->job.segment_ns / 2;
    if (counts && whole)
        send_sample(sampler, task, state->sample);
    if (!counts || whole)
        state->sample = (struct sample){0};
}

/* If this thread was held up until the GPU ran out of work, a turn added to the chain would be
 * charged for the idle time. */
static bool ran_dry(const struct chain *chain, struct device *device)
{
    return chain->count == 1 && chain->segments[0].planned_ns > 2 * NS_PER_MS &&
           device->ops->reached(device, chain->segments[0].timestamp);
}

/* For copies that the CPU takes part in. The call can return before the data lands, so the clock
 * stops only once the streams are empty. */
static int64_t time_by_host(struct sampler *sampler, struct task *task, int64_t sample_ns)
{
    struct device *device = task->device;
    const int streams = runs_both_ways(task) ? 2 : 1;
    const int64_t cpu_before_ns = device->ops->cpu_ns(device);
    const int64_t start_ns = device_now(device);
    uint64_t bytes[2] = {0, 0};
    /* Calls that return at once have to be counted out, since the clock does not show their work.
     */
    struct direction_state *state = &sampler->directions[sampler->direction];
    const double max_calls =
        task->job.host_clock ? (double)sample_ns / state->call_ns : (double)INFINITY;
    uint32_t calls = 0;
    do {
        for (int stream = 0; stream < streams; stream++)
            bytes[stream] +=
                task_copy(task, stream, streams == 2 ? (enum direction)stream : sampler->direction);
        if (task->job.spec.waited)
            device->ops->drain(device, 0);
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
    sampler->direction = direction_after(task, (int)sampler->direction);
    return elapsed_ns;
}

static int64_t step_one_chain(struct sampler *sampler, struct task *task, bool wind_down)
{
    const struct chain *chain = &sampler->chains[0];
    if (ran_dry(chain, task->device))
        harvest(sampler, task, 0, true);
    while (!wind_down && chain->count < SEGMENTS_IN_FLIGHT && wants_more(sampler, task) &&
           !needs_host_clock(task, sampler->direction)) {
        if (queue_segment(sampler, task, 0, sampler->direction, task->job.segment_ns)->ends_sample)
            sampler->direction = direction_after(task, (int)sampler->direction);
    }
    if (chain->count > 0)
        harvest(sampler, task, 0, true);
    else if (wind_down || !wants_more(sampler, task))
        return STEP_DONE;
    else if (needs_host_clock(task, sampler->direction))
        time_by_host(sampler, task, task->job.segment_ns);
    return STEP_AGAIN;
}

static int64_t step_both_ways(struct sampler *sampler, struct task *task, bool wind_down)
{
    /* The last turns would run with nothing coming the other way. */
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

/* A burst fits in one time slice, so its timestamps alone never see other load. The wait for that
 * slice shows on the host's clock, and is charged to work that needs the multiprocessors. */
static int64_t time_burst(struct sampler *sampler, struct task *task, enum direction first)
{
    struct device *device = task->device;
    const int streams = runs_both_ways(task) ? 2 : 1;
    const int64_t start_ns = device_now(device);
    for (int stream = 0; stream < streams; stream++)
        queue_segment(sampler, task, stream, (enum direction)((int)first + stream), BURST_NS);
    int64_t busy_ns = 0;
    for (int stream = 0; stream < streams; stream++) {
        device->ops->drain(device, stream);
        const int64_t wall_ns = device_now(device) - start_ns;
        struct direction_state *state =
            &sampler->directions[finish_segment(sampler, device, stream).direction];
        const int64_t wait_ns = wall_ns - state->sample.elapsed_ns;
        busy_ns += state->sample.elapsed_ns;
        if (first == DIRECTION_D2D && wait_ns > BURST_START_NS)
            state->sample.elapsed_ns += wait_ns;
        send_sample(sampler, task, state->sample);
        state->sample = (struct sample){0};
    }
    return busy_ns;
}

static int64_t step_gently(struct sampler *sampler, struct task *task, bool wind_down)
{
    if (wind_down || !wants_more(sampler, task))
        return STEP_DONE;
    if (device_now(task->device) < sampler->next_burst_ns)
        return sampler->next_burst_ns;
    int64_t busy_ns = 0;
    FOR_EACH_BIT (direction, runs_both_ways(task) ? BIT(DIRECTION_H2D) : task->job.directions) {
        sampler->direction = (enum direction)direction;
        busy_ns += needs_host_clock(task, sampler->direction)
                       ? time_by_host(sampler, task, BURST_NS)
                       : time_burst(sampler, task, sampler->direction);
    }
    sampler->next_burst_ns =
        device_now(task->device) + MAX(BURST_EVERY_NS, MIN(busy_ns, NS_PER_S) * BURST_REST_FACTOR);
    return STEP_AGAIN;
}

int64_t sampler_step(struct sampler *sampler, struct task *task, bool wind_down)
{
    const bool two_chains = runs_both_ways(task) && !needs_host_clock(task, DIRECTION_H2D);
    const int64_t next_ns = task->job.spec.pace == PACE_GENTLE
                                ? step_gently(sampler, task, wind_down)
                            : two_chains ? step_both_ways(sampler, task, wind_down)
                                         : step_one_chain(sampler, task, wind_down);
    if (next_ns == STEP_DONE)
        reset_streaks(sampler);
    return next_ns;
}
