#include "engine/trace/demo_job.h"

#include <math.h>

#define LOADING_NS NS_PER_S
#define LAYER_EVERY_NS (5 * NS_PER_MS)
#define LAYER_BYTES (2 * MIB)
#define COMPUTE_NS (34 * NS_PER_MS)
#define BATCH_BYTES (UINT64_C(256) * 3 * 224 * 224 * 4)
#define LABEL_BYTES (UINT64_C(256) * 8)
#define CALL_NS (12 * NS_PER_US)
/* One thread stages pageable memory, which limits it on any fast link. */
#define STAGING_GB_PER_S 7.7

static struct event copies(const char *site, enum direction direction, uint64_t size_bytes,
                           double gb_per_s, int64_t count, int64_t span_ns)
{
    const int64_t each_ns = llround((double)size_bytes / gb_per_s) + 2 * NS_PER_US;
    struct event event = {EVENT_CALLS, 0,
                          .calls = {"",
                                    CALL_COPY,
                                    direction,
                                    HOST_MEMORY_PAGEABLE,
                                    0,
                                    span_ns,
                                    size_bytes,
                                    size_bytes,
                                    {(uint64_t)count, (uint64_t)count * size_bytes, count * each_ns,
                                     count * (each_ns + CALL_NS), .repeats = (uint64_t)count,
                                     .blocking = (uint64_t)count}}};
    text_copy(event.calls.site, sizeof event.calls.site, site);
    return event;
}

size_t demo_job_calls(double pinned_gb_per_s, int64_t from_ns, int64_t to_ns,
                      struct event events[static DEMO_EVENTS_MAX])
{
    const double gb_per_s = fmin(0.85 * pinned_gb_per_s, STAGING_GB_PER_S);
    const int64_t step_ns = COMPUTE_NS + llround((double)BATCH_BYTES / gb_per_s);
    const int64_t layers =
        MIN(to_ns, LOADING_NS) / LAYER_EVERY_NS - MIN(from_ns, LOADING_NS) / LAYER_EVERY_NS;
    const int64_t steps =
        MAX(to_ns - LOADING_NS, 0) / step_ns - MAX(from_ns - LOADING_NS, 0) / step_ns;
    size_t count = 0;
    if (layers) {
        events[count] =
            copies("train.py:18", DIRECTION_H2D, LAYER_BYTES, gb_per_s, layers, to_ns - from_ns);
        events[count++].calls.sums.repeats = 0;
    }
    if (steps) {
        events[count++] =
            copies("train.py:41", DIRECTION_H2D, BATCH_BYTES, gb_per_s, steps, to_ns - from_ns);
        events[count++] =
            copies("train.py:42", DIRECTION_H2D, LABEL_BYTES, gb_per_s, steps, to_ns - from_ns);
        events[count] =
            copies("train.py:48", DIRECTION_D2H, sizeof(float), gb_per_s, steps, to_ns - from_ns);
        events[count++].calls.sums.waited_ns = steps * (COMPUTE_NS - 6 * NS_PER_MS);
    }
    return count;
}
