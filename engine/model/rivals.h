/* The other programs that work on a traced program's GPU. Trace cannot see their kernels. */
#pragma once

#include "engine/types/hardware.h"
#include "engine/types/trace.h"

struct rivals {
    struct process_list earlier; /* those that were there before the traced program began */
    struct process_list busy;    /* each `use_percent` is the sum of all readings */
    uint64_t readings;           /* since the traced program began to use CUDA */
    /* In a container its pids are not the driver's, so a later program cannot be told from it. */
    bool lists_traced_pid;
};

struct trace;
struct traced_phase;

/* A reading has no names, so they come from `listed`. */
void rivals_add_use(struct rivals *rivals, const struct process_list *listed,
                    const struct process_list *reading);
/* The busiest of those on a phase's GPU, if together they took a notable part of it, or NULL. */
const struct process *trace_rival(const struct trace *trace, const struct traced_phase *phase);
/* Beside a rival, a phase's time without kernels is called "off GPU" and not "GPU idle". */
const char *track_title(const struct trace *trace, const struct traced_phase *phase,
                        enum track track);
