/* Turns one process's spans into events: its sites' sums, its phases, and their typical steps. It
 * is a pure function of the spans, and needs no process. */
#pragma once

#include "engine/trace/timeline.h"
#include "engine/types/event.h"
#include "injection/wire.h"

/* What a span's stack stands for. */
struct origin {
    int32_t place, depth;
    uint32_t path; /* the same for stacks that are alike; 0 if it can mark no step */
    struct instruction instruction;
    bool waits, in_loader, fetches, awaits_download, moves_weights;
    int32_t awaited_at;
};

struct analysis_config {
    int32_t process;
    int64_t began_ns;     /* when the process started CUDA */
    const int32_t *gpus;  /* by its own numbers for them; -1 for an unknown one */
    int32_t *phases_used; /* shared by all processes */
    event_sink *sink;
    void *context;
};

struct analysis;

struct analysis *analysis_create(struct analysis_config config);
void analysis_destroy(struct analysis *analysis);
/* Gives a call that copies its true direction and its kind of host memory, before it is added. */
void analysis_classify(const struct analysis *analysis, struct wire_span *span);
/* Takes spans in the order of the ring. Their times are the engine's, or 0 if they make no sense.
 */
void analysis_add(struct analysis *analysis, const struct wire_span *span,
                  const struct origin *origin);
/* How busy its loader's workers have been just before a time. */
void analysis_add_workers(struct analysis *analysis, int64_t time_ns, double share);
/* Some spans were lost since the last flush, so the GPU only seemed idle. */
void analysis_note_loss(struct analysis *analysis);
/* Takes in all that is left, and sends it. */
void analysis_end(struct analysis *analysis);
/* How long a window of records should last. */
int64_t analysis_window_ns(const struct analysis *analysis);
bool analysis_records_slow_loop(const struct analysis *analysis);
/* The copies that were left out for want of a record, and whether CUPTI seems to give none. */
uint64_t analysis_lost_copies(const struct analysis *analysis);
bool analysis_lacks_records(const struct analysis *analysis);
