/* The telemetry thread. It first finds out what the machine has, then reads the watched GPUs four
 * times a second, and at once when woken. */
#pragma once

#include "engine/base/ring.h"
#include "engine/measure/actor.h"

struct monitor {
    struct actor actor;
    struct ring *messages; /* of struct message */
    /* The monitor fills these two in before its first message, an EVENT_MACHINE. After that they
     * never change, and any thread may read them. */
    struct inventory inventory;
    struct fault probe_fault;
    /* The conductor sets these three. */
    _Atomic uint64_t watched;
    atomic_bool resting;       /* nothing is being measured, so once a second will do */
    atomic_bool wants_traffic; /* read every GPU's traffic, ten times a second */

    struct actor *listener;
    bool probed;
    uint64_t rounds;
    int traffic_gpu;
    struct process_list processes[GPU_MAX];
};

/* `monitor` must be zeroed. The caller starts its actor. */
void monitor_init(struct monitor *monitor, struct machine *machine, struct actor *listener);
/* Call this only after its actor has been joined. */
void monitor_finish(struct monitor *monitor);
