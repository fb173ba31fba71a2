/* What a machine's copies between GPUs reach, from the slowest pair to the fastest. */
#pragma once

#include "engine/doctor/subject.h"

struct peer_range {
    double least_gb_per_s, most_gb_per_s; /* NAN if there are no such copies */
    bool both_ways;                       /* there are no one-way copies, so these are two-way */
    bool direct;                          /* none of them went through the host */
};

struct peer_range peer_range_of(const struct model *model);
/* "Copies between GPUs reach 21.8 to 26.4 GB/s one way" */
struct label peer_range_text(struct peer_range range, enum rate_unit unit);
