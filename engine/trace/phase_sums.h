/* One phase's calls and idle time, by site.
 *
 * Calls are always seen, but idle time only in windows of records. Between windows, each call is
 * taken to cost what its site's last observed ones did, and the remaining time to pass as it did
 * in the last window. */
#pragma once

#include "engine/trace/overhead.h"
#include "engine/trace/site_list.h"

struct intervals {
    struct interval *items;
    size_t count;
};

struct idle_sums {
    int64_t time_ns, idle_ns;
};

/* Zeroed memory holds nothing. */
struct phase_sums {
    LIST_OF(struct kept_share) shares; /* by site */
    struct overhead overhead;
    struct idle_sums whole, recent; /* with what was inferred; of the last window alone */
    int64_t recent_calls_ns;        /* the part of that idle time which sites with calls have */
    int64_t deputy_ns;              /* the observed idle time that deputies caused */
    uint32_t window;                /* the number of the last one */
    bool is_in_window, was_scaled;
};

void phase_sums_finish(struct phase_sums *sums);
/* Adds a stretch, with the parts of it that were observed and their idle time. Returns a site
 * whose large copies in it were missed and have never been observed, or NO_SITE. */
int32_t phase_sums_add(struct phase_sums *sums, const struct timeline *timeline,
                       struct site_list *sites, struct interval stretch, struct intervals observed,
                       const struct charges *charges);
/* Whether a window has by now seen a large copy of a site that phase_sums_add returned. */
bool phase_sums_has_seen_large(const struct phase_sums *sums, int32_t site);
bool phase_sums_has_calls(const struct phase_sums *sums, int32_t site);
/* Whether records on all the time would make its steps noticeably longer. */
bool phase_sums_feel_records(const struct phase_sums *sums);
/* Sends an EVENT_PHASE with its idle time filled in, and the shares that have changed. Returns how
 * many events that was. */
int phase_sums_send(struct phase_sums *sums, const struct site_list *sites, struct event phase);
