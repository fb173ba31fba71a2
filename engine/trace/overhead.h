/* What records cost one loop. Each step without them is compared with those of the window before
 * it, since a loop's pace changes for other reasons too. */
#pragma once

#include "engine/trace/idle.h"

/* Zeroed memory has seen nothing. */
struct overhead {
    struct step_times {
        int64_t count, sum_ns;
        double sum_of_squares;
    } all, outside, window; /* all steps; those without records; those of the last window */
    bool has_left_window;
    int64_t compared; /* steps without records that came after a window */
    double longer_ns; /* how much longer those would have been with records */
    int64_t records, observed_ns;
};

void overhead_add_step(struct overhead *overhead, int64_t step_ns, bool had_records,
                       bool is_observed);
/* The share of a step with records that is due to them. It is 0 until enough have been compared. */
double overhead_share(const struct overhead *overhead);
/* The largest share that they can have. */
double overhead_share_max(const struct overhead *overhead);
/* The mean time that a step would take without records. */
int64_t overhead_step_ns(const struct overhead *overhead);
/* Whether records slow the loop noticeably or, until that has been measured, may do so. They can
 * lengthen only the share of its time that is `launching`. */
bool overhead_is_felt(const struct overhead *overhead, double launching);
