/* What records cost one loop. They slow its launches, so steps without them are timed apart, and
 * the difference is taken out of the idle time that was seen with them. */
#pragma once

#include "engine/trace/idle.h"

/* Zeroed memory has seen nothing. */
struct overhead {
    struct step_times {
        int64_t count, sum_ns;
    } all, outside, observed;
    int64_t records; /* of the observed time */
};

/* What is left of the observed idle time without records. */
struct correction {
    int64_t added_ns;
    double launching, other; /* the shares of each kind that are real */
};

void overhead_add_step(struct overhead *overhead, int64_t step_ns, bool had_records,
                       bool is_observed);
/* The mean time of a step, without records where enough such steps have been seen. */
int64_t overhead_step_ns(const struct overhead *overhead);
/* Whether records lengthen a site's idle time of one cause. Such time is called launching. */
bool overhead_lengthens(const struct call_sums *sums, enum idle_cause cause);
/* `idle_ns` is all of the observed idle time. */
struct correction overhead_correction(const struct overhead *overhead, int64_t idle_ns,
                                      int64_t launching_ns);
/* Whether records may take more than a hundredth of the loop's time. */
bool overhead_is_felt(const struct overhead *overhead, int64_t observed_ns, int64_t launching_ns);
