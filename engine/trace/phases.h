/* Cuts one process's time on one GPU into phases and steps, and sums each phase's calls and idle
 * time by site. It keeps the timeline only until it knows which phase that belongs to. */
#pragma once

#include "engine/trace/idle.h"
#include "engine/trace/loops.h"
#include "engine/trace/site_list.h"

/* A window is this long until the length of a step is known. */
#define FIRST_WINDOW_NS (100 * NS_PER_MS)

struct kept_phase;

/* Zeroed memory is ready once the members up to `done_ns` are set. */
struct phases {
    int32_t gpu, device, process;
    int32_t *numbers_used; /* counts the phases of all processes */
    int64_t done_ns;       /* the time before this is in a phase */
    struct timeline timeline;
    struct site_list sites;
    LIST_OF(struct kept_phase *) all;
    struct kept_phase *current;
    bool in_loop;
    struct loop loop;
    int64_t mark_ns, last_call_ns; /* the current step's mark, and the last call on its path */
    int64_t searched_ns;
    int64_t young_step_ns; /* of a loop that is too young to be taken up, or 0 */
    struct idle_state idle;
    struct missed_site {
        const struct kept_phase *phase;
        int32_t site;
        int64_t time_ns;
    } missed; /* the last whose large copies no window has seen */
};

void phases_finish(struct phases *phases);
/* Takes in the timeline up to its `whole_ns`. After the `last` call nothing is left over. */
void phases_advance(struct phases *phases, bool last);
/* Sends the phases and shares that have changed, and returns how many events that was. */
int phases_send(struct phases *phases);
/* How long a window must be for the current loop, or 0 if there is none. */
int64_t phases_window_ns(const struct phases *phases);
/* Whether records slow the current loop, and there is no reason to keep them on all the same. */
bool phases_records_slow_loop(const struct phases *phases);
