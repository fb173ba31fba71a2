/* The records of copies that wait to be matched with their calls.
 *
 * A record has its call's correlation id. But if records are switched off in the middle of a
 * launch, CUPTI gives all later calls of that thread one id. Those are matched in order instead. */
#pragma once

#include "engine/trace/timeline.h"
#include "injection/wire.h"

/* Zeroed memory holds none. */
struct record_pool {
    LIST_OF(struct wire_span) waiting;
    LIST_OF(struct wire_span) taken; /* those of the last call */
    size_t next;                     /* where the last match in order left off */
};

void record_pool_finish(struct record_pool *pool);
/* Call it before a round of matching. */
void record_pool_sort(struct record_pool *pool);
/* These move a call's records to `taken`. */
void record_pool_take(struct record_pool *pool, const struct wire_span *call);
void record_pool_take_in_order(struct record_pool *pool, const struct wire_span *call);
/* Ends a round, and moves those that ended before a time to `taken`. */
void record_pool_sweep(struct record_pool *pool, int64_t until_ns);
