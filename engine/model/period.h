/* Finds the period of a sweep's stalls from their times.
 *
 * Counting stalls would not do, since one frame can give two or more. Nor would the time from one
 * to the next: a frame waits for the end of our time slice, so its stall comes up to 2 ms late.
 * Instead the sweep is wound round a circle, once for each period that is tried. At the right
 * period, the time lost gathers on one side. */
#pragma once

#include "engine/types/event.h"

/* A program that works flat out leaves us a time slice of about 2 ms, or 1 ms on the link, between
 * turns of its own. A frame leaves us whatever it does not need. */
#define SLICE_MAX_NS 2.7e6
#define SLICED_PERIOD_MAX_NS 10e6

struct stall_lengths {
    double total_ns, worst_ns;
    double median_ns; /* half of the time is lost in stalls that are no longer than this */
    int whole;        /* how many are long enough to be a time slice */
};

struct stall_lengths stall_lengths_of(const struct sweep *sweep);

/* NAN if there is none, or if the sweep does not hold four periods or so. */
double period_of_sweep_ns(const struct sweep *sweep);
