/* When to have records. Each costs the program some microseconds, so they are always on while
 * they are few or do not slow it, and otherwise only in a short window about once a second. */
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
    bool spares_loop; /* the windows are for one loop's sake, and end with it */
};

struct budget_news {
    uint64_t records;   /* that have come since the last look */
    uint64_t wished_ns; /* how long bwscope would like a window to be */
    bool is_opening;    /* records were asked for, and are not on yet */
    bool went_off;      /* since the last look */
    bool are_awaited;   /* some of the last window's have not come yet */
    bool slow_loop;     /* bwscope has seen that they slow the program's current loop */
};

/* Returns whether records should be on. */
bool budget_allows(struct budget *budget, uint64_t now_ns, struct budget_news news);
