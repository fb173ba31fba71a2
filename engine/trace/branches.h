/* A step may upload its batch at any of several lines, whose calls then fill each other's gaps.
 * A second copy within a step is told from that by where it falls. */
#pragma once

#include "engine/trace/candidate.h"

/* Gives the loop of `best`, with the other paths that mark some of its steps. */
struct loop branches_join(const struct timeline *timeline, struct interval stretch,
                          const struct candidate *best);
