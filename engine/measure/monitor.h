/* The telemetry thread. It first finds out what the machine has, then reads the watched GPUs four
 * times a second, and at once when woken. */
#pragma once

#include "engine/base/ring.h"
#include "engine/measure/actor.h"

struct monitor {
    struct actor actor;
    struct ring *messages; /* of struct message */
    /* The monitor's until its first message, an EVENT_MACHINE; never changed after that. */
    struct inventory inventory;
    struct fault probe_fault;
    /* The conductor's to set. */
    _Atomic uint64_t watched;
    atomic_bool resting;       /* nothing is being measured, so once a second will do */
    atomic_bool wants_traffic; /* at every reading, and more often */

    struct actor *listener;
    bool probed;
    uint64_t rounds;
    int traffic_gpu;
    struct process_list processes[GPU_MAX];
};

/* On zeroed memory. The caller starts its actor. */
void monitor_init(struct monitor *monitor, struct machine *machine, struct actor *listener);
/* After its actor has been joined. */
void monitor_finish(struct monitor *monitor);
