/* The program's calls that copy, wait or pin memory, as its own threads make them. Nothing here
 * blocks, and the memory is fixed. */
#pragma once

#include "injection/cupti_api.h"

/* One call that copies. Times are CUPTI's. */
struct call {
    uint32_t site;
    bool repeats;
    uint64_t start_ns, end_ns;
    uint64_t wait_end_ns; /* the end of a wait that came straight after it, or 0 */
};

/* Sums since they were last taken. */
struct call_totals {
    uint64_t count, bytes, blocked_ns, frees;
};

/* Returns CUPTI's result. */
int calls_subscribe(const struct cupti *api);
void calls_unsubscribe(void);

/* The rest is for the reporting thread. */

/* False if the call is not known, or is too long ago. */
bool calls_find(uint32_t correlation, struct call *call);
/* Without those that failed. */
uint64_t calls_copies_made(void);
bool calls_launched_graphs(void);
struct call_totals calls_take_pins(uint32_t site);
/* The waits that did not come straight after a copy. */
struct call_totals calls_take_waits(void);
