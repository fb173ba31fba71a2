/* A loop's marks are chosen once. So a loop waits while more steps might show more branches. */
#pragma once

#include "engine/trace/candidate.h"

/* How long after its start it should wait. `best` is the candidate that it was made from. */
int64_t patience_ns(const struct timeline *timeline, const struct loop *loop,
                    const struct candidate *best);
