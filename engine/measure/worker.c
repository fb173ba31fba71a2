#include "engine/measure/worker.h"

#include "engine/measure/host_meter.h"
#include "engine/measure/latency.h"
#include "engine/measure/overlap.h"
#include "engine/measure/sampler.h"
#include "engine/measure/stall_meter.h"

#include <stdlib.h>

enum { JOB_SLOTS = 64, MESSAGE_SLOTS = 256 };
/* A worker steps only while its message ring has room for 16 messages, which is more than one step
 * sends. Samples never fill the last 32 places (see ring_offer), so samples alone cannot hold up a
 * worker. */
enum { MESSAGES_PER_STEP = 16 };

#define CHECK_EVERY_NS (5 * NS_PER_S)
#define GENTLE_CHECK_EVERY_NS (60 * NS_PER_S)
/* A step's timeout grows by 20 ns per byte. That is 50 MB/s, slower than any working link. */
#define TIMEOUT_NS_PER_BYTE 20

/* A graph's replay takes a millisecond or two on a fast GPU. That makes its launch a small part of
 * it, and still fits several in a sample. */
#define WITHIN_GPU_BYTES (2 * GIB)
#define OVER_LINK_BYTES (64 * MIB)

enum job_part { PHASE_IDLE, PHASE_OPEN, PHASE_BUFFERS, PHASE_CHECK, PHASE_RUN, PHASE_WIND_DOWN };

struct worker_state {
    struct worker worker; /* first, so that worker_destroy frees the whole */
    struct worker_shared shared;
    int gpu;

    enum job_part phase;
    enum gpu_state told; /* the last state sent */
    struct task task;
    struct job checked; /* the last job whose copies were checked */
    int64_t checked_ns;
    uint64_t unchecked; /* directions still to check */
    bool sized;         /* this job has had its buffers chosen, though they may not be whole yet */
    bool begun;
    struct sampler sampler;
    struct latency_meter latency;
    struct stall_meter stalls;
    struct overlap_meter overlap;
    struct host_meter host;
};

static void post(struct worker_state *state, struct message *message)
{
    message->job = state->task.job.id;
    message->event.gpu = state->gpu;
    message->event.time_ns = machine_now(state->shared.machine);
    if (!message->done && event_may_drop(&message->event))
        ring_offer(state->worker.messages, message);
    else
        ring_push(state->worker.messages, message);
    actor_wake(state->shared.listener);
}

static void send_event(void *context, const struct event *event)
{
    post(context, &(struct message){.event = *event});
}

static void tell_state(struct worker_state *state, enum gpu_state now)
{
    if (state->told != now)
        send_event(state, &(struct event){.type = EVENT_STATUS, .status.state = now});
    state->told = now;
}

static void tell_buffers(struct worker_state *state)
{
    send_event(state,
               &(struct event){.type = EVENT_BUFFERS, .buffers = state->task.buffer_set.report});
}

static int64_t end_job(struct worker_state *state)
{
    post(state, &(struct message){.done = true});
    state->phase = PHASE_IDLE;
    return STEP_AGAIN;
}

/* Records a direction's graph from the job's next copies, unless it is there already. */
static void record_graph(struct task *task, enum direction direction)
{
    if (task->graphs.items[direction])
        return;
    const uint64_t bytes = direction == DIRECTION_D2D ? WITHIN_GPU_BYTES : OVER_LINK_BYTES;
    const uint32_t count = (uint32_t)CLAMP(bytes / task->job.spec.size_bytes, 1, GRAPH_COPIES_MAX);
    struct copy *copies = allocate(count, sizeof *copies);
    for (uint32_t i = 0; i < count; i++)
        copies[i] = buffer_set_next_copy(&task->buffer_set, &task->job, direction);
    task->graphs.items[direction] = task->device->ops->record(task->device, copies, count);
    task->graphs.copies[direction] = count;
    free(copies);
}

static void release_graphs(struct task *task)
{
    for (int direction = 0; direction < DIRECTION_COUNT; direction++)
        task->device->ops->release_graph(task->device, task->graphs.items[direction]);
    task->graphs = (struct graphs){{NULL}};
}

static void abandon_copies(struct worker_state *state)
{
    sampler_abandon(&state->sampler, state->task.device);
    stall_meter_abandon(&state->stalls, state->task.device);
}

static void close_device(void *context)
{
    struct worker_state *state = context;
    struct device *device = state->task.device;
    host_meter_finish(&state->host, state->shared.machine);
    if (!device)
        return;
    abandon_copies(state);
    release_graphs(&state->task);
    buffer_set_release(&state->task.buffer_set, device);
    device->ops->close(device);
    state->task.device = NULL;
    state->checked = (struct job){0};
}

static int64_t fail(struct worker_state *state, struct fault fault)
{
    struct device *device = state->task.device;
    if (state->gpu < 0 || (device && fault_is_refusal(&fault))) {
        send_event(state, &(struct event){.type = EVENT_NOTICE, .notice = fault});
        if (device) {
            device->fault.kind = FAULT_NONE;
            abandon_copies(state);
            state->checked = (struct job){0};
            tell_state(state, GPU_READY);
        }
        return end_job(state);
    }
    /* The failure is sent before the device is closed, since closing a broken one may never
     * return. */
    send_event(state, &(struct event){.type = EVENT_STATUS, .status = {GPU_FAILED, fault}});
    state->told = GPU_FAILED;
    end_job(state);
    close_device(state);
    return STEP_AGAIN;
}

static int64_t step_open(struct worker_state *state)
{
    struct fault fault = {FAULT_NONE};
    state->worker.actor.timeout_ns = OPEN_TIMEOUT_NS;
    tell_state(state, GPU_STARTING);
    state->task.device =
        budget_open_gpu(state->shared.machine, &state->shared.inventory->gpus[state->gpu],
                        state->gpu, state->task.job.force, &fault);
    state->phase = PHASE_BUFFERS;
    return state->task.device ? STEP_AGAIN : fail(state, fault);
}

static bool checked_already(const struct worker_state *state)
{
    const struct job *job = &state->task.job;
    struct copy_spec spec = job->spec;
    spec.load = state->checked.spec.load;
    spec.together = state->checked.spec.together;
    return copy_spec_equal(&spec, &state->checked.spec) && !job->check_all &&
           (job->directions & ~state->checked.directions) == 0;
}

static int64_t step_buffers(struct worker_state *state)
{
    struct task *task = &state->task;
    struct buffer_set *set = &task->buffer_set;
    if (!checked_already(state))
        release_graphs(task);
    if (!state->sized && !buffer_set_suits(set, state->shared.inventory, state->gpu, &task->job)) {
        tell_state(state, GPU_PREPARING);
        release_graphs(task);
        if (machine_has_memory(&state->shared.inventory->machine, task->job.spec.memory,
                               &task->device->fault))
            buffer_set_prepare(set, task->device, state->shared.inventory, &task->job);
        tell_buffers(state);
        state->checked = (struct job){0};
    }
    state->sized = true;
    /* Only sampling can stop now and then to free a piece, so other jobs wait for the last one. */
    const bool samples = task->job.kind == JOB_SAMPLE || task->job.kind == JOB_PREPARE;
    if (!device_failed(task->device) && (!buffer_set_is_ready(set) || (set->retired && !samples))) {
        tell_state(state, GPU_PREPARING);
        buffer_set_work_on(set, task->device);
        tell_buffers(state);
        return STEP_AGAIN;
    }
    state->unchecked = checked_already(state) ? 0 : task->job.directions;
    state->phase = PHASE_CHECK;
    return STEP_AGAIN;
}

static void begin_run(struct worker_state *state)
{
    struct task *task = &state->task;
    task->end_ns = machine_now(state->shared.machine) + task->job.duration_ns;
    if (task->job.kind == JOB_SAMPLE)
        sampler_begin(&state->sampler, task);
    else if (task->job.kind == JOB_LATENCY)
        latency_begin(&state->latency, task);
    else if (task->job.kind == JOB_STALLS)
        stall_meter_begin(&state->stalls, task);
    else if (task->job.kind == JOB_OVERLAP)
        overlap_begin(&state->overlap);
    state->begun = true;
}

static int64_t step_check(struct worker_state *state)
{
    struct task *task = &state->task;
    tell_state(state, GPU_READY);
    if (state->unchecked) {
        const enum direction direction = (enum direction)bit_next(state->unchecked, 0);
        const int64_t call_ns = check_copy(task, direction);
        if (engine_traits[task->job.spec.engine].replays)
            record_graph(task, direction);
        if (!checked_already(state))
            sampler_expect(&state->sampler, task, direction, call_ns);
        state->unchecked &= ~BIT(direction);
        if (state->unchecked)
            return STEP_AGAIN;
        state->checked = task->job;
        state->checked_ns = machine_now(state->shared.machine);
    }
    if (!state->begun)
        begin_run(state);
    state->phase = PHASE_RUN;
    return STEP_AGAIN;
}

static int64_t step_sample(struct worker_state *state)
{
    const bool gentle = task_restraint(&state->task) != RESTRAIN_NOTHING;
    struct buffer_set *set = &state->task.buffer_set;
    const bool check_is_due = machine_now(state->shared.machine) - state->checked_ns >
                              (gentle ? GENTLE_CHECK_EVERY_NS : CHECK_EVERY_NS);
    if ((check_is_due || set->retired) && sampler_has_covered(&state->sampler, &state->task))
        state->phase = PHASE_WIND_DOWN;
    const int64_t next_ns =
        sampler_step(&state->sampler, &state->task, state->phase == PHASE_WIND_DOWN);
    if (next_ns != STEP_DONE || state->phase != PHASE_WIND_DOWN)
        return next_ns;
    /* Freeing a piece stops the GPU's work, so it is done between samples. */
    if (set->retired)
        buffer_set_work_on(set, state->task.device);
    state->unchecked = check_is_due ? state->task.job.directions : 0;
    state->phase = PHASE_CHECK;
    return STEP_AGAIN;
}

static int64_t step_host(struct worker_state *state)
{
    struct fault fault = {FAULT_NONE};
    state->worker.actor.timeout_ns = NEVER;
    const int64_t next_ns =
        host_meter_step(&state->host, state->shared.machine, &state->shared.inventory->machine,
                        &state->task, &fault);
    if (next_ns == STEP_DONE)
        host_meter_finish(&state->host, state->shared.machine);
    return fault.kind == FAULT_NONE ? next_ns : fail(state, fault);
}

static int64_t step_run(struct worker_state *state)
{
    switch (state->task.job.kind) {
    case JOB_SAMPLE: return step_sample(state);
    case JOB_LATENCY: return latency_step(&state->latency, &state->task);
    case JOB_STALLS: return stall_meter_step(&state->stalls, &state->task);
    case JOB_OVERLAP: return overlap_step(&state->overlap, &state->task);
    case JOB_HOST: return step_host(state);
    case JOB_PREPARE: return STEP_DONE;
    case JOB_REST:
    case JOB_CLOSE: break;
    }
    return machine_now(state->shared.machine) < state->task.end_ns ? state->task.end_ns : STEP_DONE;
}

static void take_job(struct worker_state *state, const struct job *job)
{
    if (state->task.device)
        abandon_copies(state);
    host_meter_finish(&state->host, state->shared.machine);
    state->task.job = *job;
    state->sized = state->begun = false;
    if (job->kind == JOB_CLOSE) {
        close_device(state);
        tell_buffers(state);
        tell_state(state, GPU_READY);
    }
    if (job->kind == JOB_REST || job->kind == JOB_CLOSE || job->kind == JOB_HOST) {
        begin_run(state);
        state->phase = PHASE_RUN;
    } else {
        state->phase = state->task.device ? PHASE_BUFFERS : PHASE_OPEN;
    }
}

static int64_t step_phase(struct worker_state *state)
{
    struct job job;
    bool has_new_job = false;
    while (ring_pop(state->worker.jobs, &job))
        has_new_job = true;
    /* The timeout grows with the bytes that this step may handle: one copy of the current job,
     * which even a new job has to wait for, and any buffers that the step may free. */
    const struct buffer_set *set = &state->task.buffer_set;
    const uint64_t held_bytes = set->report.host_bytes + set->report.gpu_bytes +
                                (set->retired ? set->retired->ready_bytes : 0);
    const bool may_free = has_new_job || state->phase == PHASE_BUFFERS;
    const uint64_t bytes = MAX(state->task.job.spec.size_bytes, state->task.job.reserve_bytes) +
                           (may_free ? held_bytes : 0);
    state->worker.actor.timeout_ns = STEP_TIMEOUT_NS + TIMEOUT_NS_PER_BYTE * (int64_t)bytes;
    if (has_new_job) {
        take_job(state, &job);
        return STEP_AGAIN;
    }
    switch (state->phase) {
    case PHASE_OPEN: return step_open(state);
    case PHASE_BUFFERS: return step_buffers(state);
    case PHASE_CHECK: return step_check(state);
    case PHASE_RUN:
    case PHASE_WIND_DOWN: return step_run(state);
    case PHASE_IDLE: break;
    }
    if (!state->task.buffer_set.retired)
        return NEVER;
    buffer_set_work_on(&state->task.buffer_set, state->task.device);
    return STEP_AGAIN;
}

static int64_t step(void *context)
{
    struct worker_state *state = context;
    if (ring_room(state->worker.messages) < MESSAGES_PER_STEP)
        return machine_now(state->shared.machine) + SEGMENT_NS;
    const int64_t next_ns = step_phase(state);
    if (state->task.device && device_failed(state->task.device))
        return fail(state, state->task.device->fault);
    return next_ns == STEP_DONE ? end_job(state) : next_ns;
}

struct worker *worker_create(struct worker_shared shared, int gpu)
{
    struct worker_state *state = allocate(1, sizeof *state);
    struct worker *worker = &state->worker;
    state->shared = shared;
    state->gpu = gpu;
    state->task.buffer_set.host_budget = state->host.budget = shared.host_budget;
    state->task.heartbeat = shared.heartbeat;
    state->task.restraint = &worker->restraint;
    state->task.sink = (struct sink){send_event, state};
    state->task.buffer_set.report.node = NODE_UNKNOWN;

    worker->jobs = ring_create(JOB_SLOTS, sizeof(struct job));
    worker->messages = ring_create(MESSAGE_SLOTS, sizeof(struct message));
    actor_init(&worker->actor, shared.machine, step, state);
    worker->actor.finish = close_device;
    worker->actor.timeout_ns = OPEN_TIMEOUT_NS;
    if (actor_start(&worker->actor))
        return worker;
    worker_destroy(worker);
    return NULL;
}

void worker_destroy(struct worker *worker)
{
    if (!worker)
        return;
    wakeup_destroy(worker->actor.wakeup);
    ring_destroy(worker->jobs);
    ring_destroy(worker->messages);
    free(worker);
}
