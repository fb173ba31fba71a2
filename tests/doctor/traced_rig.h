/* A made-up traced process, whose spans go through the analysis into a model. */
#pragma once

#include "engine/doctor/trace_rules.h"
#include "engine/trace/analysis.h"
#include "tests/support/run.h"

#define MS NS_PER_MS

struct traced {
    struct model model;
    struct analysis *analysis; /* that of the current process */
    int32_t gpus[WIRE_DEVICES], phases_used, processes;
    enum framework framework; /* of the lines that are still to be used */
    int64_t cpu_ns, gpu_ns;   /* until when each is at work */
    uint32_t thread, calls;
    bool records_are_off, ids_are_stuck;
    size_t events;
    struct trace_summary *summary; /* these two are made by traced_end */
    struct diagnosis diagnosis;
};

struct traced *traced_create(void);
void traced_destroy(struct traced *traced);
/* Ends the process, and begins another at the same time as the first. */
void traced_next_process(struct traced *traced);
/* Judges it, and returns the findings as "id at site, id at site". */
const char *traced_end(struct traced *traced, int exit_status);

/* A line is a number from 1 up, and is called "a.py:LINE". */
void traced_add(struct traced *traced, int line, struct wire_span span);
void traced_flush(struct traced *traced);
void traced_switch_records(struct traced *traced, bool on);
/* Line 79 waits for JAX to make the downloads of line 78. Lines from 90 up wait for another thread,
 * and 99 is in the DataLoader. Line 89 is in a DataLoader that has no workers. */
void traced_cpu(struct traced *traced, int line, int64_t duration_ns);
void traced_kernel(struct traced *traced, int64_t duration_ns);
/* A pageable copy blocks, and runs at 5 GB/s. A pinned one runs at 50. Line 80 moves weights,
 * each from a host address of its own. */
void traced_copy(struct traced *traced, int line, enum wire_direction direction,
                 enum wire_memory memory, uint64_t bytes, uint64_t address);
/* A wait lasts until the GPU has finished. */
void traced_call(struct traced *traced, int line, enum wire_kind kind, int64_t duration_ns);
