#include "engine/model/curve.h"

#include "engine/base/units.h"

#include <math.h>

size_t curve_sizes(const struct settings *settings, uint64_t sizes[static CURVE_POINTS])
{
    size_t count = 0;
    for (uint64_t size = settings->from_bytes;
         size < settings->to_bytes && count < CURVE_POINTS - 1; size *= 2)
        sizes[count++] = size;
    sizes[count++] = settings->to_bytes;
    return count;
}

/* The size at which the curve first reaches a rate, interpolated on a log scale between two
 * measured sizes. NAN if the smallest size already reaches that rate, or if no size does. */
static double size_reaching(const struct curve *curve, double gb_per_s)
{
    for (size_t i = 0; i < curve->count; i++) {
        if (!(curve->gb_per_s[i] >= gb_per_s))
            continue;
        if (i == 0)
            return NAN;
        const double share =
            (gb_per_s - curve->gb_per_s[i - 1]) / (curve->gb_per_s[i] - curve->gb_per_s[i - 1]);
        return (double)curve->sizes[i - 1] *
               pow((double)curve->sizes[i] / (double)curve->sizes[i - 1], share);
    }
    return NAN;
}

struct curve curve_read(const struct model *model, int gpu, enum memory_kind memory,
                        enum copy_engine engine, enum direction direction)
{
    struct curve curve = {.spec = copy_spec_from(&model->settings, direction),
                          .peak_gb_per_s = NAN};
    curve.spec.memory = memory;
    curve.spec.engine = engine;
    curve.spec.pace = PACE_FULL;
    curve.spec.waited = model->settings.waited;
    curve.spec.hot = model->settings.hot;
    curve.count = curve_sizes(&model->settings, curve.sizes);
    for (size_t i = 0; i < curve.count; i++) {
        curve.spec.size_bytes = curve.sizes[i];
        const struct result *result = model_result(model, gpu, EXPERIMENT_SIZES, &curve.spec);
        curve.gb_per_s[i] = result ? result->gb_per_s : (double)NAN;
        curve.measured += result != NULL;
        curve.peak_gb_per_s = fmax(curve.peak_gb_per_s, curve.gb_per_s[i]);
    }
    curve.size_50_bytes = size_reaching(&curve, 0.5 * curve.peak_gb_per_s);
    curve.size_90_bytes = size_reaching(&curve, 0.9 * curve.peak_gb_per_s);
    /* The fixed cost is the smallest copy's time, less what its bytes take at the peak rate. That
     * holds only if the copy is mostly overhead, so it must run at under half the peak. */
    const double smallest = (double)curve.sizes[0];
    curve.fixed_ns = isnan(curve.size_50_bytes)
                         ? (double)NAN
                         : smallest / curve.gb_per_s[0] - smallest / curve.peak_gb_per_s;
    return curve;
}

struct label curve_size_name(double size_bytes)
{
    return size_bytes >= 1 ? format_amount((uint64_t)size_bytes) : label("-");
}
