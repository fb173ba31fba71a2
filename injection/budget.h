/* When to have records. Each costs the program some microseconds, so they are always on while
 * they are few, and otherwise only in a short window about once a second. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum budget_state { BUDGET_ALWAYS, BUDGET_BETWEEN, BUDGET_WINDOW };

/* Zeroed memory has records on. */
struct budget {
    enum budget_state state;
    uint64_t since_ns; /* of that state or, if it is the first, of the last look */
    double owed;       /* records beyond what the time so far allows, or those of the last window */
    uint64_t window_ns;
};

/* Starts the time of a window, or that between two, again. The first counts from when records
 * really are on, and the second from when they have all come. */
void budget_put_off(struct budget *budget, uint64_t now_ns);
/* Takes the count of records since the last call, and how long bwscope would like a window to be.
 * Returns whether records should be on. */
bool budget_allows(struct budget *budget, uint64_t now_ns, uint64_t records, uint64_t wished_ns);
