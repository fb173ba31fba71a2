/* The quantities that are graphed against time. A row of the table in series.c says all that the
 * model and the screen need to know of one. */
#pragma once

#include "engine/types/settings.h"

struct gpu_model;

/* The rates come first, in the order of their directions. Where room is short, Live leaves the
 * others out from the end. */
enum series_id {
    SERIES_H2D,
    SERIES_D2H,
    SERIES_D2D,
    SERIES_SUM,
    SERIES_OTHERS,
    SERIES_POWER,
    SERIES_HOST_CPU,
    SERIES_MEMORY,
    SERIES_CLOCK,
    SERIES_COUNT
};
_Static_assert((int)SERIES_SUM == (int)DIRECTION_BOTH && SERIES_SUM + 1 == LIVE_DIRECTION_COUNT,
               "series_of relies on it");

static inline enum series_id series_of(enum direction direction)
{
    return (enum series_id)direction;
}

/* A theme has a ramp of colours for each of these. */
enum ramp { RAMP_H2D, RAMP_D2H, RAMP_D2D, RAMP_SUM, RAMP_OTHERS, RAMP_SENSOR, RAMP_COUNT };

/* How the values that fall in one column of a graph are merged into one. */
enum merge_rule {
    MERGE_MEAN,
    MERGE_KEEP_DIPS,  /* the mean, or the lowest value if that is under 85% of the mean */
    MERGE_KEEP_PEAKS, /* the highest value */
};

struct series {
    const char *name;
    /* What follows the number, such as " W". NULL for a rate, which is shown in the user's unit. */
    const char *unit;
    enum ramp ramp;
    enum merge_rule merge;
    /* Returns the highest value possible, which is the top of the graph's scale. If it returns NAN,
     * the graph is scaled to its data. A rate has none here, since its direction gives it. */
    double (*ceiling)(const struct gpu_model *gpu);
    /* Returns the value from the GPU's latest telemetry, or NAN. The pointer is NULL for a rate,
     * which comes from samples. */
    double (*read)(const struct gpu_model *gpu);
};
extern const struct series series_table[SERIES_COUNT];

static inline enum ramp ramp_of(enum direction direction)
{
    return direction < DIRECTION_PEER ? series_table[series_of(direction)].ramp : RAMP_H2D;
}

/* One column's value, from the history between two times. NAN where nothing was measured. */
double series_merge(const struct gpu_model *gpu, enum series_id series, enum merge_rule rule,
                    int64_t from_ns, int64_t to_ns);
