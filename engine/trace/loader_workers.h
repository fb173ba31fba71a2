/* How busy the worker processes of PyTorch's DataLoader are. A step cannot get shorter than the
 * time that they need for its batch. */
#pragma once

#include "engine/base/common.h"

enum { WORKERS_MAX = 8 };

/* Zeroed memory has not looked yet. */
struct loader_workers {
    int64_t looked_ns;
    int count;
    struct worker_time {
        int32_t pid;
        int64_t cpu_ns;
    } times[WORKERS_MAX];
};

/* The mean share of a core that some of a process's workers have used since the last look, or NAN.
 * Only a worker's main thread counts, since that one cannot use more than a core. */
double loader_workers_look(struct loader_workers *workers, int32_t pid, int64_t now_ns);
