#include "engine/model/explain.h"

#include "engine/base/units.h"

#include <math.h>
#include <stdlib.h>

#define NEWS_NS (30 * NS_PER_S)
/* A marker can explain a shift if it lies up to 10 s before it or 3 s after it. A program creates
 * its context seconds before it gets to work, and telemetry arrives late. */
#define CAUSE_BEFORE_NS (10 * NS_PER_S)
#define CAUSE_AFTER_NS (3 * NS_PER_S)
#define SAME_MOMENT_NS (2 * NS_PER_S)

/* The signed change, in percent. */
static double shift_percent(const struct shift *shift)
{
    return 100 * (shift->after_gb_per_s / shift->before_gb_per_s - 1);
}

/* The marker that best explains a shift on a GPU, or NULL. */
static const struct marker *explain_cause(const struct model *model, int gpu,
                                          const struct shift *shift)
{
    const bool fell = shift_percent(shift) < 0;
    const struct marker *best = NULL;
    int64_t best_distance_ns = NEVER;
    const struct marker *marker = NULL;
    for (size_t age = 0; (marker = model_marker(model, age)); age++) {
        const int64_t lead_ns = shift->time_ns - marker->time_ns;
        if (lead_ns > CAUSE_BEFORE_NS)
            break;
        if (lead_ns < -CAUSE_AFTER_NS || (marker->gpu >= 0 && marker->gpu != gpu) ||
            marker->kind == MARKER_SETTING ||
            marker->kind == (fell ? MARKER_DEPARTURE : MARKER_ARRIVAL))
            continue;
        /* Throttling often follows from a new program, which is then the better answer. */
        const int64_t distance_ns =
            llabs(lead_ns) + (marker->kind == MARKER_THROTTLE ? CAUSE_BEFORE_NS : 0);
        if (distance_ns < best_distance_ns) {
            best = marker;
            best_distance_ns = distance_ns;
        }
    }
    return best;
}

static struct label cause_of(const struct model *model, int gpu, const struct shift *shift)
{
    const struct marker *marker = explain_cause(model, gpu, shift);
    const struct process_list *processes = &model->gpus[gpu]->processes;
    if (marker)
        return label(" when %s", marker->clause);
    for (int i = 0; i < processes->count; i++)
        if (!processes->items[i].graphics)
            return label(", probably with what %s is doing",
                         process_name(&processes->items[i]).text);
    return label(", with no cause in sight");
}

bool explain_latest(const struct model *model, char *sentence, size_t capacity)
{
    const struct shift *latest = NULL;
    int gpu = -1;
    FOR_EACH_BIT (index, model->gpu_set) {
        FOR_EACH_BIT (direction, DIRECTIONS_ALL) {
            const struct shift *shift = &model->gpus[index]->rates[direction].shift;
            if (shift->time_ns && (!latest || shift->time_ns > latest->time_ns)) {
                latest = shift;
                gpu = index;
            }
        }
    }
    if (!latest || model->now_ns - latest->time_ns > NEWS_NS)
        return false;
    char moved[96] = "";
    char still[32] = "";
    FOR_EACH_BIT (direction, settings_directions(&model->settings) & DIRECTIONS_ALL) {
        const struct shift *shift = &model->gpus[gpu]->rates[direction].shift;
        const char *title = direction_title((enum direction)direction);
        const double percent = shift_percent(shift);
        if (shift->time_ns && latest->time_ns - shift->time_ns < SAME_MOMENT_NS)
            text_join(
                moved, sizeof moved, " and ",
                label("%s %s %.0f%%", title, percent < 0 ? "fell" : "rose", fabs(percent)).text);
        else
            text_join(still, sizeof still, " and ", title);
    }
    text_format(sentence, capacity, "%s%s%s%s%s%s.",
                bit_count(model->gpu_set) > 1 ? label("GPU %d: ", gpu).text : "", moved,
                cause_of(model, gpu, latest).text, still[0] ? "; " : "", still,
                still[0] ? " held" : "");
    return true;
}

bool explain_host(const struct model *model, bool *feeds, char *sentence, size_t capacity)
{
    double min_share = INFINITY;
    FOR_EACH_BIT (gpu, model->gpu_set) {
        const double link = gpu_ceiling_gb_per_s(model->gpus[gpu], DIRECTION_H2D);
        const double host = model_host_gb_per_s_for(model, gpu);
        if (!(host / link < min_share))
            continue;
        min_share = host / link;
        *feeds = host >= link;
        text_format(sentence, capacity,
                    "Host memory %s the link: it gives %s, and GPU %d's link takes up to %s.",
                    *feeds ? "can feed" : "may not fill", format_rate(host, UNIT_GB).text, gpu,
                    format_rate(link, UNIT_GB).text);
    }
    return isfinite(min_share);
}
