/* Checks what a traced program sends, and turns it into events. */
#pragma once

#include "engine/types/event.h"
#include "injection/wire.h"

/* Zeroed memory, with the GPUs' UUIDs filled in, has had no report. */
struct reports {
    char uuids[GPU_MAX][48];
    int32_t pids[TRACED_PROCESS_MAX]; /* of those that have not given their last report; else 0 */
    uint64_t gone;                    /* the set of those that had ended at the last look */
};

/* Updates `program`, and writes an EVENT_CALLS for each row. Returns how many. */
size_t reports_read(struct reports *reports, const struct wire_message *message, size_t size_bytes,
                    int32_t pid, struct program *program,
                    struct event events[static WIRE_ROWS_MAX]);
bool reports_are_awaited(const struct reports *reports);
/* Frees the numbers of processes that ended without a last report. Call it whenever the channel has
 * been emptied. */
void reports_forget_ended(struct reports *reports, struct program *program);
