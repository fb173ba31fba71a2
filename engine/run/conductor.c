#include "engine/run/conductor.h"

#include "engine/device/selection.h"

#include <math.h>

#define TICK_NS (100 * NS_PER_MS)
#define RESULTS_EVERY_NS NS_PER_S
enum { EVENTS_PER_MESSAGE = 3 * GPU_MAX };

bool conductor_has_room(const struct conductor *conductor)
{
    return ring_room(conductor->events) >= EVENTS_PER_MESSAGE + conductor->tally.changed_count;
}

void conductor_emit(struct conductor *conductor, struct event event)
{
    event.time_ns = MAX(event.time_ns ? event.time_ns : machine_now(conductor->machine),
                        conductor->model.now_ns);
    model_fold(&conductor->model, &event);
    if (event_may_drop(&event)) {
        ring_offer(conductor->events, &event);
    } else {
        ring_push(conductor->events, &event);
        wakeup_signal(conductor->news);
    }
}

static void emit_failure(struct conductor *conductor, int gpu, const struct fault *fault)
{
    conductor_emit(conductor, (struct event){EVENT_STATUS, gpu, .status = {GPU_FAILED, *fault}});
}

static void start_worker(struct conductor *conductor, int slot)
{
    const int gpu = slot == HOST_SLOT ? -1 : slot;
    conductor->slots[slot].force = conductor->config.force;
    conductor->slots[slot].worker = worker_create(
        (struct worker_shared){conductor->machine, &conductor->monitor.inventory, &conductor->actor,
                               &conductor->host_budget, &conductor->heartbeat},
        gpu);
    if (!conductor->slots[slot].worker)
        emit_failure(conductor, gpu, &fault_no_thread);
}

static void announce(struct conductor *conductor)
{
    const struct inventory *inventory = &conductor->monitor.inventory;
    struct fault fault = conductor->monitor.probe_fault;
    uint64_t gpus = 0;
    if (fault.kind == FAULT_NONE)
        select_gpus(inventory, conductor->config.gpus, &gpus, &fault);
    const int32_t node = conductor->settings.node;
    if (node >= 0 && !bit_has(inventory->machine.nodes | 1U, node)) {
        fault_input(&fault, "--numa: this machine has no node %d with CPUs and memory", node);
        gpus = 0;
    }
    conductor_emit(conductor, (struct event){EVENT_MACHINE, -1, .machine = inventory->machine});
    if (fault.kind != FAULT_NONE)
        emit_failure(conductor, -1, &fault);
    FOR_EACH_BIT (gpu, gpus) {
        conductor_emit(conductor, (struct event){EVENT_GPU, gpu, .info = inventory->gpus[gpu]});
        start_worker(conductor, gpu);
    }
    if (fault.kind != FAULT_INPUT)
        start_worker(conductor, HOST_SLOT);
    conductor->announced = true;
    conductor->unread = gpus;
    conductor->monitor.watched = gpus;
    actor_wake(&conductor->monitor.actor);
}

static void restrain_worker(const struct worker_slot *slot)
{
    if (slot->worker &&
        atomic_exchange(&slot->worker->restraint, slot->pacer.restraint) != slot->pacer.restraint)
        actor_wake(&slot->worker->actor);
}

void conductor_tell_pace(struct conductor *conductor, int gpu)
{
    const struct worker_slot *slot = &conductor->slots[gpu];
    conductor_emit(conductor, (struct event){EVENT_PACE, gpu, .pace = slot->pacer.state});
    restrain_worker(slot);
}

/* Only Live shows how long D2D waits, so in other views the pace stays as it is. */
static void follow_pace(struct conductor *conductor, int gpu)
{
    struct worker_slot *slot = &conductor->slots[gpu];
    if (conductor->settings.pace != PACE_AUTO || !conductor->model.ready ||
        !model_is_live(&conductor->model, gpu))
        return;
    if (pacer_decide(&slot->pacer, &conductor->model, gpu))
        conductor_tell_pace(conductor, gpu);
    restrain_worker(slot);
}

static void take_sample(struct conductor *conductor, struct worker_slot *slot,
                        const struct event *event)
{
    /* A sample that spans a stop of the process (Ctrl-Z, say) would show a false dip. */
    if (heartbeat_stopped_during(&conductor->heartbeat, event->time_ns - event->sample.elapsed_ns,
                                 event->time_ns))
        return;
    conductor_emit(conductor, *event);
    if (!conductor->stage.throwaway && slot->job.kind != JOB_LATENCY &&
        event->time_ns >= conductor->load_due_ns)
        tally_add(&conductor->tally, conductor->settings.experiment, slot->job.spec, event,
                  conductor->model.gpus[event->gpu]);
    slot->sampling_since_ns = MIN(slot->sampling_since_ns, event->time_ns);
    if (!slot->link_asked && slot->job.kind == JOB_SAMPLE)
        actor_wake(&conductor->monitor.actor);
    slot->link_asked = true;
    if (slot->job.spec.pace == PACE_AUTO && event->sample.direction == DIRECTION_D2D) {
        pacer_add_sample(&slot->pacer, event->time_ns, &event->sample);
        follow_pace(conductor, event->gpu);
    }
}

static bool keeps_link_busy(const struct worker_slot *slot)
{
    return slot->job.spec.pace == PACE_FULL ||
           (slot->job.spec.pace == PACE_AUTO && slot->pacer.restraint != RESTRAIN_ALL);
}

static enum activity activity_at(const struct worker_slot *slot, int64_t time_ns)
{
    if (slot->busy && (slot->job.kind == JOB_SAMPLE || slot->job.kind == JOB_LATENCY) &&
        keeps_link_busy(slot) && (slot->job.directions & DIRECTIONS_HOST) &&
        time_ns >= slot->sampling_since_ns)
        return ACTIVITY_COPYING;
    return !slot->active_ns || time_ns - slot->active_ns >= UTILISATION_LAG_NS ? ACTIVITY_QUIET
                                                                               : ACTIVITY_OTHER;
}

static void take_telemetry(struct conductor *conductor, struct event event)
{
    struct worker_slot *slot = &conductor->slots[event.gpu];
    event.telemetry.activity = activity_at(slot, event.time_ns);
    conductor_emit(conductor, event);
    conductor->unread &= ~BIT(event.gpu);
    follow_pace(conductor, event.gpu);
    /* Traffic from before the watch began may be our own copies. */
    const int64_t span_ns = event.telemetry.traffic_ns;
    if (!slot->busy || slot->job.spec.pace != PACE_WATCH || span_ns == 0 ||
        event.time_ns - span_ns < slot->active_ns + (slot->active_ns ? TICK_NS : 0))
        return;
    const double rates[] = {[DIRECTION_H2D] = event.telemetry.to_gpu_gb_per_s,
                            [DIRECTION_D2H] = event.telemetry.from_gpu_gb_per_s};
    FOR_EACH_BIT (direction, DIRECTIONS_HOST) {
        const struct sample sample = {(enum direction)direction,
                                      (uint64_t)(rates[direction] * (double)span_ns), span_ns, NAN,
                                      .pace = PACE_WATCH};
        take_sample(conductor, slot,
                    &(struct event){EVENT_SAMPLE, event.gpu, event.time_ns, .sample = sample});
    }
}

static void take_from_worker(struct conductor *conductor, struct worker_slot *slot,
                             const struct message *message)
{
    const struct event *event = &message->event;
    const bool current = slot->busy && message->job == slot->job.id;
    if (message->done) {
        slot->busy = slot->busy && !current;
    } else if (event->type == EVENT_STATUS || event->type == EVENT_BUFFERS) {
        /* These describe the GPU, so they are passed on even from an old job. A GPU that has failed
         * stays failed until the user retries it. */
        if (conductor->model.gpus[event->gpu]->status.state != GPU_FAILED)
            conductor_emit(conductor, *event);
    } else if (current && event->type == EVENT_SAMPLE) {
        take_sample(conductor, slot, event);
    } else if (current && event->type == EVENT_NOTICE) {
        schedule_refused(conductor, event->gpu, &event->notice);
    } else if (current) {
        conductor_emit(conductor, *event);
    }
}

/* The ring whose next message is the oldest; NULL if all are empty. */
static struct ring *oldest_ring(struct conductor *conductor, struct worker_slot **slot,
                                int64_t *time_ns)
{
    struct ring *oldest = NULL;
    *time_ns = NEVER;
    for (int i = -1; i < WORKER_SLOT_COUNT; i++) {
        if (i >= 0 && (!conductor->slots[i].worker || conductor->slots[i].hung))
            continue;
        struct ring *ring =
            i < 0 ? conductor->monitor.messages : conductor->slots[i].worker->messages;
        const struct message *message = ring_peek(ring);
        if (message && message->event.time_ns < *time_ns) {
            oldest = ring;
            *time_ns = message->event.time_ns;
            *slot = i < 0 ? NULL : &conductor->slots[i];
        }
    }
    return oldest;
}

/* Handles the messages that are due, oldest first. Returns the time of the next one, which with a
 * virtual clock may be in the future, or NEVER if there is none or no room for it. */
static int64_t take_messages(struct conductor *conductor, int64_t now_ns)
{
    while (conductor_has_room(conductor)) {
        struct worker_slot *slot = NULL;
        int64_t time_ns = NEVER;
        struct ring *ring = oldest_ring(conductor, &slot, &time_ns);
        struct message message;
        if (!ring || time_ns > now_ns || !ring_pop(ring, &message))
            return time_ns;
        if (slot)
            take_from_worker(conductor, slot, &message);
        else if (message.event.type == EVENT_TELEMETRY)
            take_telemetry(conductor, message.event);
        else if (message.event.type != EVENT_MACHINE || conductor->model.gpu_set)
            conductor_emit(conductor, message.event);
        else if (!conductor->announced)
            announce(conductor);
    }
    return NEVER;
}

static void take_request(struct conductor *conductor, const struct request *request)
{
    conductor->request = request->number;
    if (!conductor->model.ready) {
        conductor->settings = request->settings;
        return;
    }
    FOR_EACH_BIT (gpu, request->retry & conductor->model.gpu_set &
                           ~model_working_gpus(&conductor->model)) {
        struct worker_slot *slot = &conductor->slots[gpu];
        if (slot->hung || !slot->worker)
            continue;
        slot->force = slot->force || request->force;
        conductor_emit(conductor, (struct event){EVENT_STATUS, gpu, .status.state = GPU_STARTING});
    }
    schedule_apply(conductor, request->settings, request->retry != 0);
}

static void look_at_monitor(struct conductor *conductor, int64_t now_ns)
{
    const bool hung =
        actor_is_hung(&conductor->monitor.actor, now_ns, conductor->heartbeat.resumed_ns);
    if (hung && !conductor->announced) {
        emit_failure(conductor, -1, &fault_hung);
    } else if (hung && !conductor->blind) {
        FOR_EACH_BIT (gpu, conductor->model.gpu_set)
            conductor_emit(conductor,
                           (struct event){EVENT_TELEMETRY, gpu, .telemetry = telemetry_unknown()});
        struct event event = {EVENT_NOTICE, -1};
        fault_set(&event.notice, FAULT_NONE, fault_hung.next_step,
                  "telemetry has stopped: a call to NVML has not returned");
        conductor_emit(conductor, event);
    }
    conductor->blind = hung;
    conductor->announced = conductor->announced || hung;
    conductor->unread = hung ? 0 : conductor->unread;
}

/* Records which GPUs bwscope is using now, including the receiver of a peer copy. It runs before
 * telemetry is handled, so that our own work is never taken for another program's. */
static void note_activity(struct conductor *conductor, int64_t now_ns)
{
    FOR_EACH_BIT (gpu, conductor->model.gpu_set) {
        struct worker_slot *slot = &conductor->slots[gpu];
        if (!slot->busy || slot->job.kind == JOB_REST || slot->job.kind == JOB_CLOSE)
            continue;
        slot->active_ns = now_ns;
        if (slot->job.spec.peer >= 0)
            conductor->slots[slot->job.spec.peer].active_ns = now_ns;
    }
}

static void look_at_workers(struct conductor *conductor, int64_t now_ns)
{
    FOR_EACH_BIT (gpu, conductor->model.gpu_set) {
        struct worker_slot *slot = &conductor->slots[gpu];

        if (!slot->worker || slot->hung ||
            !actor_is_hung(&slot->worker->actor, now_ns, conductor->heartbeat.resumed_ns))
            continue;
        slot->hung = true;
        slot->busy = false;
        emit_failure(conductor, gpu, &fault_hung);
    }
}

static void keep_load(struct conductor *conductor, int64_t now_ns)
{
    struct machine *machine = conductor->machine;
    struct settings settings = conductor->settings;
    struct event failure = {EVENT_NOTICE, -1};
    if (now_ns - conductor->load_kept_ns < TICK_NS / 2)
        return;
    conductor->load_kept_ns = now_ns;
    if (machine->ops->keep_load(machine, conductor->config.load_command, settings.load,
                                settings.load_gpu, &failure.notice))
        return;
    settings.load = LOAD_NONE;
    schedule_apply(conductor, settings, false);
    conductor_emit(conductor, failure);
}

static void tick(struct conductor *conductor, bool gap)
{
    uint64_t dropped = ring_dropped(conductor->events) + ring_dropped(conductor->monitor.messages);
    FOR_EACH_BIT (gpu, conductor->model.gpu_set)
        if (conductor->slots[gpu].worker)
            dropped += ring_dropped(conductor->slots[gpu].worker->messages);
    /* A tick is sent after 100 ms without any event. While there are dropped events to report, it
     * is sent 100 ms after the last tick instead. It is not sent at each loss, because a tick can
     * itself be dropped, which would cause yet another. */
    const int64_t now_ns = machine_now(conductor->machine);
    const int64_t since_ns =
        dropped != conductor->model.dropped ? conductor->ticked_ns : conductor->model.now_ns;
    if (!gap && now_ns - since_ns < TICK_NS)
        return;
    conductor->ticked_ns = now_ns;
    conductor_emit(conductor, (struct event){EVENT_TICK, -1, .tick = {dropped, gap}});
}

static int64_t step(void *context)
{
    struct conductor *conductor = context;
    const int64_t now_ns = machine_now(conductor->machine);
    const bool gap = heartbeat_beat(&conductor->heartbeat, now_ns);
    if (gap && conductor_has_room(conductor))
        tick(conductor, true);
    note_activity(conductor, now_ns);
    const int64_t next_message_ns = take_messages(conductor, now_ns);
    for (struct request request;
         conductor_has_room(conductor) && ring_pop(conductor->requests, &request);)
        take_request(conductor, &request);
    if (!conductor_has_room(conductor))
        return now_ns + TICK_NS / 4;

    look_at_monitor(conductor, now_ns);
    look_at_workers(conductor, now_ns);
    /* Each GPU's first reading shows how busy it is without bwscope. */
    if (!conductor->model.ready && conductor->announced && !conductor->unread)
        schedule_apply(conductor, conductor->settings, true);
    if (conductor->model.ready) {
        keep_load(conductor, now_ns);
        if (now_ns - conductor->results_sent_ns >= RESULTS_EVERY_NS)
            schedule_send_results(conductor);
        schedule_advance(conductor);
    }
    tick(conductor, false);
    return MIN(next_message_ns, now_ns + TICK_NS);
}

bool conductor_start(struct conductor *conductor)
{
    /* The conductor and the monitor wake each other, so both are initialised before either
     * starts. */
    actor_init(&conductor->actor, conductor->machine, step, conductor);
    monitor_init(&conductor->monitor, conductor->machine, &conductor->actor);
    return actor_start(&conductor->monitor.actor) && actor_start(&conductor->actor);
}
