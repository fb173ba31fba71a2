#include "engine/measure/monitor.h"

#include "engine/base/random.h"
#include "engine/measure/job.h"

#include <math.h>
#include <string.h>

enum { MESSAGE_SLOTS = 512 };
#define READ_EVERY_NS (250 * NS_PER_MS)
#define RESTING_EVERY_NS NS_PER_S
#define TRAFFIC_EVERY_NS (125 * NS_PER_MS)
/* NVML has a new sample of the processes' use this often. */
#define LIST_EVERY_NS (200 * NS_PER_MS)
/* Without a counter, reading a GPU's traffic takes 40 ms. So unless `wants_traffic` is set, it is
 * read in only one round of eight, for one GPU at a time. */
enum { ROUNDS_PER_TRAFFIC = 8 };

static bool same_processes(const struct process_list *a, const struct process_list *b)
{
    bool same = a->known == b->known && a->count == b->count;
    for (int i = 0; same && i < a->count; i++)
        same =
            a->items[i].pid == b->items[i].pid && strcmp(a->items[i].name, b->items[i].name) == 0;
    return same;
}

static void list_processes(struct monitor *monitor, int gpu)
{
    struct machine *machine = monitor->actor.machine;
    struct message message = {.event = {EVENT_PROCESSES, gpu, machine_now(machine)}};
    message.event.processes = machine->ops->read_processes(machine, gpu);
    if (!same_processes(&message.event.processes, &monitor->processes[gpu]) &&
        ring_push(monitor->messages, &message))
        monitor->processes[gpu] = message.event.processes;
    message.event.type = EVENT_USE;
    if (message.event.processes.count > 0)
        ring_offer(monitor->messages, &message);
}

/* Without a counter, the rate in one window stands for all the time since the window before. */
static struct traffic estimate_traffic(struct monitor *monitor, int gpu)
{
    struct machine *machine = monitor->actor.machine;
    const struct telemetry window = machine->ops->read_telemetry(machine, gpu, true);
    const int64_t now_ns = machine_now(machine);
    const int64_t span_ns = monitor->window_ns[gpu] ? now_ns - monitor->window_ns[gpu] : 0;
    monitor->window_ns[gpu] = now_ns;
    if (isnan(window.to_gpu_gb_per_s + window.from_gpu_gb_per_s))
        return (struct traffic){.memory_busy_percent = NAN};
    /* Windows at a fixed pace could keep in step with a program's bursts, and see all of them or
     * none. So each comes after a pause of random length. */
    const double pause_ns = (2 + 2 * random_unit(&monitor->random)) * TRAFFIC_WINDOW_NS;
    return (struct traffic){false,
                            (int64_t)pause_ns,
                            span_ns,
                            window.to_gpu_gb_per_s * (double)span_ns,
                            window.from_gpu_gb_per_s * (double)span_ns,
                            NAN};
}

/* Adds to what has been gathered. Returns how soon it should be called again. */
static int64_t gather_traffic(struct monitor *monitor, int gpu, bool closely)
{
    struct machine *machine = monitor->actor.machine;
    struct traffic more = machine->ops->count_traffic(machine, gpu, closely);
    struct traffic *sum = &monitor->traffic[gpu];
    if (!isnan(more.memory_busy_percent))
        sum->memory_busy_percent = more.memory_busy_percent;
    if (!more.is_count && closely)
        more = estimate_traffic(monitor, gpu);
    else
        monitor->window_ns[gpu] = 0;
    sum->is_count = more.is_count;
    sum->span_ns += more.span_ns;
    sum->to_gpu_bytes += more.to_gpu_bytes;
    sum->from_gpu_bytes += more.from_gpu_bytes;
    return more.within_ns ? more.within_ns : NEVER;
}

/* With `window`, a GPU that gave no traffic has one window of its traffic read. */
static void send_reading(struct monitor *monitor, int gpu, bool window, double host_cpu_percent)
{
    struct machine *machine = monitor->actor.machine;
    struct traffic *traffic = &monitor->traffic[gpu];
    struct message message = {.event = {EVENT_TELEMETRY, gpu, machine_now(machine)}};
    struct telemetry *now = &message.event.telemetry;
    *now = machine->ops->read_telemetry(machine, gpu, window && !traffic->span_ns);
    now->host_cpu_percent = host_cpu_percent;
    if (traffic->span_ns > 0) {
        now->traffic_ns = traffic->span_ns;
        now->traffic_counted = now->has_byte_counter = traffic->is_count;
        now->to_gpu_gb_per_s = traffic->to_gpu_bytes / (double)traffic->span_ns;
        now->from_gpu_gb_per_s = traffic->from_gpu_bytes / (double)traffic->span_ns;
        now->memory_busy_percent = traffic->memory_busy_percent;
    }
    *traffic = (struct traffic){.memory_busy_percent = NAN};
    ring_offer(monitor->messages, &message);
    actor_wake(monitor->listener);
}

/* GPUs that were not selected may be someone else's, so they are asked through NVML, not opened. */
static void call_roll(struct monitor *monitor, uint64_t watched)
{
    struct machine *machine = monitor->actor.machine;
    struct message message = {
        .event = {EVENT_MACHINE, -1, machine_now(machine), .machine = monitor->inventory.machine}};
    uint64_t *lost = &message.event.machine.lost_gpus;
    for (int gpu = 0; gpu < monitor->inventory.machine.gpu_count; gpu++)
        if (!bit_has(watched, gpu) && machine->ops->read_telemetry(machine, gpu, false).lost)
            *lost |= BIT(gpu);
    if (*lost != monitor->lost_gpus && ring_push(monitor->messages, &message))
        monitor->lost_gpus = *lost;
}

static int64_t step(void *context)
{
    struct monitor *monitor = context;
    struct machine *machine = monitor->actor.machine;
    const int64_t start_ns = machine_now(machine);
    if (!monitor->probed) {
        monitor->probed = true;
        machine->ops->probe(machine, &monitor->inventory, &monitor->probe_fault);
        ring_push(monitor->messages,
                  &(struct message){.event = {EVENT_MACHINE, -1, machine_now(machine)}});
        actor_wake(monitor->listener);
        return NEVER;
    }
    monitor->actor.timeout_ns = STEP_TIMEOUT_NS;
    const uint64_t watched = monitor->watched;
    const bool closely = monitor->wants_traffic;
    int64_t again_ns = NEVER;
    FOR_EACH_BIT (gpu, watched) {
        const int64_t within_ns = gather_traffic(monitor, gpu, closely);
        again_ns = MIN(again_ns, start_ns + within_ns);
    }
    if (closely && start_ns < monitor->send_ns)
        return again_ns < NEVER ? again_ns : monitor->send_ns;

    const bool reads_window = !closely && ++monitor->rounds % ROUNDS_PER_TRAFFIC == 0;
    if (reads_window)
        monitor->traffic_gpu = bit_after(watched, monitor->traffic_gpu);
    const bool lists =
        watched && (!monitor->listed_ns || start_ns - monitor->listed_ns >= LIST_EVERY_NS);
    if (lists)
        monitor->listed_ns = MAX(start_ns, 1);
    if (lists && monitor->calls_roll)
        call_roll(monitor, watched);
    const double host_cpu_percent = machine->ops->host_cpu_percent(machine);
    FOR_EACH_BIT (gpu, watched) {
        if (lists)
            list_processes(monitor, gpu);
        send_reading(monitor, gpu, reads_window && gpu == monitor->traffic_gpu, host_cpu_percent);
    }
    monitor->send_ns = start_ns + TRAFFIC_EVERY_NS;
    if (closely)
        return again_ns < NEVER ? again_ns : monitor->send_ns;
    return start_ns + (monitor->resting ? RESTING_EVERY_NS : READ_EVERY_NS);
}

void monitor_init(struct monitor *monitor, struct machine *machine, struct actor *listener)
{
    monitor->messages = ring_create(MESSAGE_SLOTS, sizeof(struct message));
    monitor->listener = listener;
    for (int gpu = 0; gpu < GPU_MAX; gpu++)
        monitor->traffic[gpu].memory_busy_percent = NAN;
    actor_init(&monitor->actor, machine, step, monitor);
    monitor->actor.timeout_ns = PROBE_TIMEOUT_NS;
}

void monitor_finish(struct monitor *monitor)
{
    wakeup_destroy(monitor->actor.wakeup);
    ring_destroy(monitor->messages);
}
