#include "engine/model/explain.h"

#include <math.h>
#include <string.h>

/* A direction has held if it is within this share of where it was. */
#define HELD_SHARE 0.08
#define LOAD_NEWS_NS (30 * NS_PER_S)

static struct label change_of(const struct shift *shift)
{
    const double percent = shift_percent(shift);
    return label("%s %s %.0f%%", direction_title(shift->direction), percent < 0 ? "fell" : "rose",
                 fabs(percent));
}

void explain_shifts(const struct shift *const *shifts, size_t count, char *text, size_t capacity)
{
    bool one_program = true;
    bool one_clause = true;
    for (size_t i = 0; i < count; i++) {
        const struct blame *blame = &shifts[i]->blame;
        one_program &= blame->process.pid && blame->process.pid == shifts[0]->blame.process.pid;
        one_clause &= strcmp(blame->clause.text, shifts[0]->blame.clause.text) == 0;
    }
    text[0] = '\0';
    for (size_t i = 0; i < count; i++) {
        const char *clause = shifts[i]->blame.clause.text;
        const bool shares =
            i + 1 < count && (one_program || strcmp(clause, shifts[i + 1]->blame.clause.text) == 0);
        const bool listed = shares && i + 2 < count && (one_program || one_clause);
        text_append(text, capacity, "%s", change_of(shifts[i]).text);
        if (shares)
            text_append(text, capacity, listed ? ", " : " and ");
        else if (one_program && !one_clause)
            text_append(text, capacity, " as %s changed its work",
                        process_name(&shifts[0]->blame.process).text);
        else
            text_append(text, capacity, "%s%s", clause, i + 1 < count ? "; " : "");
    }
}

static const struct marker *last_load_marker(const struct model *model)
{
    const struct marker *marker = NULL;
    for (size_t age = 0; (marker = model_marker(model, age)) && marker->kind != MARKER_LOAD;)
        age++;
    return marker;
}

/* The latest of the shifts that are still in force on any GPU, or NULL. */
static const struct shift *newest_shift(const struct model *model)
{
    const struct marker *load = last_load_marker(model);
    const struct shift *newest = NULL;
    FOR_EACH_BIT (gpu, model->gpu_set) {
        FOR_EACH_BIT (direction, DIRECTIONS_ALL) {
            const struct shift *shift = shift_in_force(model, gpu, (enum direction)direction);
            if (shift && (!newest || shift->change.time_ns > newest->change.time_ns) &&
                (!load || shift->found_ns > load->time_ns))
                newest = shift;
        }
    }
    return newest;
}

static void tell_moment(const struct model *model, const struct shift *newest, char *sentence,
                        size_t capacity)
{
    const struct shift *moved[LIVE_DIRECTION_COUNT];
    size_t count = 0;
    char held[32] = "";
    FOR_EACH_BIT (direction, settings_directions(&model->settings) & DIRECTIONS_ALL) {
        const struct shift *shift = shift_in_force(model, newest->gpu, (enum direction)direction);
        const double level =
            levels_at(&model->gpus[newest->gpu]->rates[direction].levels, NEVER, LEVEL_RECENT);
        if (shift && shifts_coincide(shift, newest))
            moved[count++] = shift;
        else if (fabs(level / newest->before_gb_per_s[direction] - 1) < HELD_SHARE)
            text_join(held, sizeof held, " and ", direction_title((enum direction)direction));
    }
    struct sentence changes;
    explain_shifts(moved, count, changes.text, sizeof changes.text);
    text_format(sentence, capacity, "%s%s%s.",
                bit_count(model->gpu_set) > 1 ? label("GPU %d: ", newest->gpu).text : "",
                changes.text, held[0] ? label("; %s held", held).text : "");
}

/* When one load follows another, the shift between them says little about either. */
static void compare_with_no_load(const struct model *model, char *sentence, size_t capacity)
{
    const struct settings *settings = &model->settings;
    const struct marker *marker = last_load_marker(model);
    if (!marker || settings->load == LOAD_NONE || marker->previous.load == LOAD_NONE ||
        !bit_has(model->gpu_set, settings->load_gpu) ||
        model->now_ns - marker->time_ns > LOAD_NEWS_NS)
        return;
    struct label shares = {""};
    FOR_EACH_BIT (direction, settings_directions(settings) & DIRECTIONS_ALL) {
        const struct live_rate *rate = &model->gpus[settings->load_gpu]->rates[direction];
        const struct levels *levels = &rate->levels;
        const double share = levels_at(levels, NEVER, LEVEL_RECENT) / rate->unloaded_gb_per_s;
        /* The load's process takes most of a second to start. */
        if (isfinite(share) && levels->count >= LEVEL_RECENT &&
            levels->blocks[levels->count - LEVEL_RECENT].start_ns > marker->time_ns + NS_PER_S / 2)
            text_join(
                shares.text, sizeof shares.text, ", ",
                label("%s %.0f%%", direction_title((enum direction)direction), 100 * share).text);
    }
    if (shares.text[0])
        text_append(sentence, capacity, "%sThe %s load leaves %s of the rates with no load.",
                    sentence[0] ? " " : "", NAME_OF(load_kinds, settings->load), shares.text);
}

bool explain_latest(const struct model *model, char *sentence, size_t capacity)
{
    const struct shift *newest = newest_shift(model);
    sentence[0] = '\0';
    if (newest)
        tell_moment(model, newest, sentence, capacity);
    compare_with_no_load(model, sentence, capacity);
    return sentence[0];
}

bool explain_host(const struct model *model, enum rate_unit unit, bool *feeds, char *sentence,
                  size_t capacity)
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
                    *feeds ? "can feed" : "may not fill", format_rate(host, unit).text, gpu,
                    format_rate(link, unit).text);
    }
    return isfinite(min_share);
}
