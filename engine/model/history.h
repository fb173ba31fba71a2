/* An hour of one series in fixed memory.
 *
 * Two circular arrays of time buckets hold it: 50 ms buckets for the last five minutes, and 1 s
 * buckets for the hour. A bucket keeps its lowest and highest values as well as its mean, so that a
 * short dip or burst still shows when the graph is zoomed out. */
#pragma once

#include "engine/base/common.h"

#define HISTORY_FINE_NS (50 * NS_PER_MS)
#define HISTORY_SPAN_NS (3600 * NS_PER_S)

struct history;

/* All are NAN where nothing was measured. */
struct history_point {
    double mean, low, high;
};

/* The caller frees it. */
struct history *history_create(void);
/* Records that the series had `value` from `from_ns` to `to_ns`. Calls must come in time order. */
void history_add(struct history *history, int64_t from_ns, int64_t to_ns, double value);
/* `history` may be NULL. */
struct history_point history_read(const struct history *history, int64_t from_ns, int64_t to_ns);
