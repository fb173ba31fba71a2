/* What differs between two sets of results: two machines, or one before and after a change. */
#pragma once

#include "engine/model/model.h"

#include <jansson.h>

enum { SIDE_A, SIDE_B, SIDE_COUNT };

/* One file's runs, which are repeats on the same GPUs. There is at least one. */
struct side {
    const struct named_model *runs;
    size_t count;
};

enum measure { MEASURE_RATE, MEASURE_P50, MEASURE_P99, MEASURE_P999, MEASURE_HOST, MEASURE_COUNT };
extern const struct vocabulary measures;

enum change {
    CHANGE_NOISE,
    CHANGE_FASTER,
    CHANGE_TOLERATED,
    CHANGE_SLOWER,
    CHANGE_UNJUDGED,
    CHANGE_COUNT
};
extern const struct vocabulary changes;

struct like_row {
    enum measure measure;
    int32_t gpu;           /* as A numbers it; -1 for the host */
    struct copy_spec spec; /* A's */
    uint64_t sizes_bytes[SIDE_COUNT];
    double values[SIDE_COUNT]; /* GB/s, or nanoseconds for a latency */
    double change_percent;     /* of the value, from A to B */
    double noise_percent;      /* NAN if too few copies were timed to tell */
    enum change change;
};

struct difference {
    struct label what;
    struct label values[SIDE_COUNT];
};

struct comparison {
    struct like_row *rows;
    size_t row_count;
    size_t slower_count;
    uint64_t lost_gpus;             /* GPUs that work in A, and have failed or are missing in B */
    uint64_t unmeasured_gpus;       /* GPUs that work in A, and that B skipped as nearly full */
    size_t unmatched[SIDE_COUNT];   /* results with no match on the other side */
    struct difference *differences; /* in driver, link, host memory and so on */
    size_t difference_count;
    char verdict[224];
};

/* Returns false if a side mixes machines, or the two have nothing in common. Call comparison_finish
 * either way. */
bool comparison_init(const struct side sides[SIDE_COUNT], double tolerance_percent,
                     struct comparison *comparison, struct fault *fault);
void comparison_finish(struct comparison *comparison);

static inline bool comparison_is_worse(const struct comparison *comparison)
{
    return comparison->slower_count > 0 || comparison->lost_gpus;
}

static inline bool measure_is_latency(enum measure measure)
{
    return measure != MEASURE_RATE && measure != MEASURE_HOST;
}

/* A comparison as JSON, which the caller owns. */
json_t *comparison_json(const struct comparison *comparison);

/* Two traces of a program side by side, as before and after a fix. It takes the "trace" of two
 * reports, and gives the comparison as docs/trace.md describes its JSON. */
json_t *traces_compare(const json_t *const traces[SIDE_COUNT], double tolerance_percent);
