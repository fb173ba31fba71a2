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
    /* The conductor sets these four. */
    _Atomic uint64_t watched;
    atomic_bool calls_roll;    /* ask the other GPUs whether they still answer */
    atomic_bool resting;       /* nothing is being measured, so once a second will do */
    atomic_bool wants_traffic; /* follow every GPU's traffic, and send it eight times a second */

    struct actor *listener;
    bool probed;
    uint64_t rounds;
    uint64_t lost_gpus; /* as last sent */
    int traffic_gpu;
    uint64_t random;
    int64_t send_ns;   /* when the next readings are due, while traffic is followed */
    int64_t listed_ns; /* when the processes were last read */
    struct process_list processes[GPU_MAX];
    struct traffic traffic[GPU_MAX]; /* gathered since the last reading was sent */
    int64_t window_ns[GPU_MAX];      /* when the last window was read; 0 if none has been */
};

/* `monitor` must be zeroed. The caller starts its actor. */
void monitor_init(struct monitor *monitor, struct machine *machine, struct actor *listener);
/* Call this only after its actor has been joined. */
void monitor_finish(struct monitor *monitor);
