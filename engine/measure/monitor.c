#include "engine/measure/monitor.h"

#include "engine/measure/job.h"

#include <string.h>

enum { MESSAGE_SLOTS = 512 };
#define READ_EVERY_NS (250 * NS_PER_MS)
#define RESTING_EVERY_NS NS_PER_S
#define TRAFFIC_EVERY_NS (100 * NS_PER_MS)
/* Reading a GPU's PCIe traffic takes 40 ms. So unless `wants_traffic` is set, it is read in only
 * one round of eight, for one GPU at a time. */
enum { ROUNDS_PER_TRAFFIC = 8 };

static bool same_processes(const struct process_list *a, const struct process_list *b)
{
    bool same = a->known == b->known && a->count == b->count;
    for (int i = 0; same && i < a->count; i++)
        same =
            a->items[i].pid == b->items[i].pid && strcmp(a->items[i].name, b->items[i].name) == 0;
    return same;
}

static void read_gpu(struct monitor *monitor, int gpu, bool traffic)
{
    struct machine *machine = monitor->actor.machine;
    struct message message = {
        .event = {.type = EVENT_PROCESSES, .gpu = gpu, .time_ns = machine_now(machine)}};
    message.event.processes = machine->ops->read_processes(machine, gpu);
    if (!same_processes(&message.event.processes, &monitor->processes[gpu]) &&
        ring_push(monitor->messages, &message))
        monitor->processes[gpu] = message.event.processes;
    message.event.type = EVENT_TELEMETRY;
    message.event.telemetry = machine->ops->read_telemetry(machine, gpu, traffic);
    ring_offer(monitor->messages, &message);
    actor_wake(monitor->listener);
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
    const bool all_traffic = monitor->wants_traffic;
    const bool some_traffic = ++monitor->rounds % ROUNDS_PER_TRAFFIC == 0;
    if (some_traffic)
        monitor->traffic_gpu = bit_after(watched, monitor->traffic_gpu);
    FOR_EACH_BIT (gpu, watched)
        read_gpu(monitor, gpu, all_traffic || (some_traffic && gpu == monitor->traffic_gpu));
    return start_ns + (all_traffic        ? TRAFFIC_EVERY_NS
                       : monitor->resting ? RESTING_EVERY_NS
                                          : READ_EVERY_NS);
}

void monitor_init(struct monitor *monitor, struct machine *machine, struct actor *listener)
{
    monitor->messages = ring_create(MESSAGE_SLOTS, sizeof(struct message));
    monitor->listener = listener;
    actor_init(&monitor->actor, machine, step, monitor);
    monitor->actor.timeout_ns = PROBE_TIMEOUT_NS;
}

void monitor_finish(struct monitor *monitor)
{
    wakeup_finish(&monitor->actor.wakeup);
    ring_destroy(monitor->messages);
}
