#include "engine/model/series.h"

#include "engine/model/model.h"

/* A value below this share of its column's mean is a dip. */
#define DIP_SHARE 0.85

static double link_ceiling(const struct gpu_model *gpu)
{
    return gpu_ceiling_gb_per_s(gpu, DIRECTION_H2D);
}

static double d2d_ceiling(const struct gpu_model *gpu)
{
    return gpu_ceiling_gb_per_s(gpu, DIRECTION_D2D);
}

static double sum_ceiling(const struct gpu_model *gpu)
{
    return gpu_ceiling_gb_per_s(gpu, DIRECTION_BOTH);
}

const struct series series_table[SERIES_COUNT] = {
    [SERIES_H2D] = {"H2D", NULL, RAMP_H2D, MERGE_KEEP_DIPS, link_ceiling},
    [SERIES_D2H] = {"D2H", NULL, RAMP_D2H, MERGE_KEEP_DIPS, link_ceiling},
    [SERIES_D2D] = {"D2D", NULL, RAMP_D2D, MERGE_KEEP_DIPS, d2d_ceiling},
    [SERIES_SUM] = {"Sum", NULL, RAMP_SUM, MERGE_KEEP_DIPS, sum_ceiling},
};

double series_merge(const struct gpu_model *gpu, enum series_id series, int64_t from_ns,
                    int64_t to_ns)
{
    const struct history_point point = history_read(gpu->histories[series], from_ns, to_ns);
    const bool dips =
        series_table[series].merge == MERGE_KEEP_DIPS && point.low < DIP_SHARE * point.mean;
    return dips ? point.low : point.mean;
}
