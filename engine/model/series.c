#include "engine/model/series.h"

#include "engine/model/model.h"

#include <math.h>

/* A value below this share of its column's mean is a dip. */
#define DIP_SHARE 0.85

static double whole(const struct gpu_model *gpu)
{
    (void)gpu;
    return 100;
}

static double unlimited(const struct gpu_model *gpu)
{
    (void)gpu;
    return NAN;
}

static double others_percent(const struct gpu_model *gpu)
{
    return others_now(&gpu->others, INDICATOR_GPU_PERCENT);
}

#define READER(member)                                \
    static double member(const struct gpu_model *gpu) \
    {                                                 \
        return gpu->telemetry.member;                 \
    }
READER(power_w)
READER(power_limit_w)
READER(host_cpu_percent)
READER(memory_busy_percent)
READER(core_mhz)

const struct series series_table[SERIES_COUNT] = {
    [SERIES_H2D] = {"H2D", NULL, RAMP_H2D, MERGE_KEEP_DIPS},
    [SERIES_D2H] = {"D2H", NULL, RAMP_D2H, MERGE_KEEP_DIPS},
    [SERIES_D2D] = {"D2D", NULL, RAMP_D2D, MERGE_KEEP_DIPS},
    [SERIES_SUM] = {"Sum", NULL, RAMP_SUM, MERGE_KEEP_DIPS},
    [SERIES_OTHERS] = {"others", "% of the GPU", RAMP_OTHERS, MERGE_MEAN, whole, others_percent},
    [SERIES_POWER] = {"power", " W", RAMP_SENSOR, MERGE_MEAN, power_limit_w, power_w},
    [SERIES_HOST_CPU] = {"host", "% of the CPUs", RAMP_OTHERS, MERGE_MEAN, whole, host_cpu_percent},
    [SERIES_MEMORY] = {"memory", "% of bandwidth", RAMP_SENSOR, MERGE_MEAN, whole,
                       memory_busy_percent},
    [SERIES_CLOCK] = {"clock", " MHz", RAMP_SENSOR, MERGE_MEAN, unlimited, core_mhz},
};

double series_merge(const struct gpu_model *gpu, enum series_id series, enum merge_rule rule,
                    int64_t from_ns, int64_t to_ns)
{
    const struct history_point point = history_read(gpu->histories[series], from_ns, to_ns);
    if (rule == MERGE_KEEP_PEAKS)
        return point.high;
    return rule == MERGE_KEEP_DIPS && point.low < DIP_SHARE * point.mean ? point.low : point.mean;
}
