#include "tui/widgets/rate.h"

#include "engine/doctor/glance.h"
#include "engine/model/cards.h"
#include "tui/widgets/finding.h"
#include "tui/widgets/gauge.h"
#include "tui/widgets/graph.h"
#include "tui/widgets/panel.h"
#include "tui/widgets/plot.h"

#include <math.h>

/* After this long without a sample, the heading says what it is waiting for. */
#define IN_PROGRESS_NS NS_PER_S
enum { BIG_COLUMNS = 23, BIG_MIN_COLUMNS = 96, BIG_MIN_ROWS = 5 };

static bool has_big_number(const struct app *app, struct rect area, int rows)
{
    return area.width >= BIG_MIN_COLUMNS && rows >= BIG_MIN_ROWS && app->graph != GRAPH_ASCII;
}

struct rect rate_graph_area(const struct app *app, struct rect area, int rows)
{
    if (has_big_number(app, area, rows))
        rect_take_right(&area, BIG_COLUMNS);
    rect_take_left(&area, AXIS_COLUMNS);
    return area;
}

/* Why a direction has no rate to show, or empty if it has one. */
static struct label waiting_for(const struct model *model, int index, enum direction direction)
{
    const struct gpu_model *gpu = model->gpus[index];
    const struct live_rate *live = &gpu->rates[direction];
    const int64_t silent_ns = model->now_ns - live->last_ns;
    const bool unknown = isnan(live->gb_per_s);
    if (gpu->status.state == GPU_PREPARING && gpu->buffers.wanted_host_bytes)
        return label("preparing the buffer: %s of %s…", format_amount(gpu->buffers.host_bytes).text,
                     format_amount(gpu->buffers.wanted_host_bytes).text);
    if (gpu->status.state != GPU_READY)
        return label(gpu->status.state == GPU_STARTING ? "opening the GPU…" : "preparing buffers…");
    if (!model_is_live(model, index))
        return label("%s", unknown ? "not measuring" : "");
    if (model->settings.pace == PACE_WATCH)
        return label("%s", !unknown                     ? ""
                           : silent_ns > IN_PROGRESS_NS ? "traffic unknown"
                                                        : "listening…");
    const bool alone = bit_count(model->gpu_set) == 1 || model->settings.together;
    if (model_pace(model, index) == PACE_FULL && silent_ns > IN_PROGRESS_NS && (unknown || alone))
        return label("in progress, %s", format_clock(silent_ns).text);
    return label("%s", unknown ? "measuring…" : "");
}

static int role_of_change(double ratio)
{
    return fabs(ratio - 1) < 0.03 ? ROLE_DIM : ratio < 1 ? ROLE_BAD : ROLE_GOOD;
}

/* Writes "3.3x pageable (7.69)". */
static void put_ratio(struct pen *pen, const struct app *app, double rate, double other,
                      const char *name)
{
    const double ratio = rate / other;
    const struct label text = label("  %.*fx", ratio < 2 ? 2 : 1, ratio);
    if (!isfinite(ratio) || text_length(text.text) + 1 + text_length(name) > pen_room(pen))
        return;
    pen_put(pen, role_of_change(ratio) + BOLD, "%s", text.text);
    pen_put(pen, ROLE_TEXT, " %s", name);
    pen_put(pen, ROLE_DIM, " (%s)", format_rate_number(other, app->unit).text);
}

static void put_shift(struct pen *pen, const struct shift *shift)
{
    const double ratio = 1 + shift_percent(shift) / 100;
    const int role = role_of_change(ratio);
    const struct label size =
        ratio >= 2 ? label("▲ %.1fx", ratio)
                   : label("%s %.0f%%", ratio < 1 ? "▼" : "▲", 100 * fabs(ratio - 1));
    if (pen_put(pen, role + BOLD, "  %s", size.text) &&
        (shift->blame.cause == CAUSE_NONE || !pen_put(pen, role, "%s", shift->blame.clause.text)))
        pen_put(pen, role, " since %s", format_clock(shift->change.time_ns).text);
}

static struct label baseline_name(const struct app *app, const struct settings *now)
{
    const struct settings *then = &app->baseline_settings;
    struct label name = settings_difference(now, then, false);
    if (now->load != then->load)
        text_join(name.text, sizeof name.text, ", ",
                  then->load == LOAD_NONE ? "no load"
                                          : label("%s load", NAME_OF(load_kinds, then->load)).text);
    return name.text[0] ? label("baseline: %s", name.text)
                        : label("baseline at %s", format_clock(app->baseline_ns).text);
}

/* What the last change of settings changed from; empty if something else has moved the rate since.
 */
static struct label former_name(const struct model *model, const struct live_rate *live)
{
    const struct shift *last =
        live->shift_number ? model_shift(model, model->shift_count - live->shift_number) : NULL;
    const struct marker *marker = NULL;
    for (size_t age = 0; (!last || last->change.by_setting) &&
                         (marker = model_marker(model, age)) && marker->kind != MARKER_LOAD;
         age++)
        if (marker->kind == MARKER_SETTING)
            return live->former.name;
    return (struct label){""};
}

static void put_verdict(struct pen *pen, const struct glance *glance)
{
    const int role = glance->excused ? ROLE_DIM : severity_role(glance->severity);
    if (glance->text.text[0] && pen_room(pen) > 12) {
        pen_put(pen, role + BOLD, "  %s ", severity_sign(glance->severity));
        pen_prose(pen, role + BOLD * (glance->severity == SEVERITY_PROBLEM), glance->text.text);
    }
}

/* The verdict and the comparison. Whichever is news goes first, since the other may not fit. */
static void put_meaning(struct pen *pen, const struct app *app, int index, enum direction direction,
                        double rate)
{
    const struct model *model = &app->feed.model;
    const struct live_rate *live = &model->gpus[index]->rates[direction];
    const struct shift *shift = shift_in_force(model, index, direction);
    const struct glance glance = glance_at(model, index, direction);
    const struct label former = former_name(model, live);
    const bool shifted = shift && !shift->change.by_setting;
    const bool leads = !glance.excused && !(shifted && glance.severity == SEVERITY_OK);
    if (leads)
        put_verdict(pen, &glance);
    if (!isnan(app->baseline[index][direction]))
        put_ratio(pen, app, rate, app->baseline[index][direction],
                  baseline_name(app, &model->settings).text);
    else if (shifted)
        put_shift(pen, shift);
    else if (former.text[0])
        put_ratio(pen, app, rate, live->former.gb_per_s, former.text);
    if (!leads && text_length(glance.text.text) + 4 <= pen_room(pen))
        put_verdict(pen, &glance);
    if (glance.detail.text[0])
        pen_put(pen, ROLE_DIM, "  ● %s", glance.detail.text);
}

static void put_spread(struct pen *pen, const struct app *app, const struct live_rate *live)
{
    const struct settings *settings = &app->feed.model.settings;
    double rates[RECENT_SAMPLES];
    const size_t count = MIN(live->samples, RECENT_SAMPLES);
    for (size_t i = 0; i < count; i++)
        rates[i] = live->recent[i];
    stats_sort(rates, count);
    if (!isnan(live->cpu_cores))
        pen_put_right(pen, ROLE_DIM, "  CPU %.1f cores", live->cpu_cores);
    const struct label spread = label(
        "  p5 %s  p95 %s", format_rate_number(stats_percentile(rates, count, 5), app->unit).text,
        format_rate_number(stats_percentile(rates, count, 95), app->unit).text);
    const struct label each =
        label("  %s each", format_duration((double)settings->size_bytes / live->gb_per_s).text);
    if (text_length(spread.text) + text_length(each.text) <= pen_room(pen))
        pen_put_right(pen, ROLE_DIM, "%s", each.text);
    if (count > 1)
        pen_put_right(pen, ROLE_DIM, "%s", spread.text);
}

static void put_traffic(struct pen *pen, const struct app *app, const struct gpu_model *gpu,
                        const struct live_rate *live)
{
    if (!live->samples)
        return;
    if (!telemetry_is_counted(&gpu->telemetry))
        pen_put(pen, ROLE_WARNING, "  estimate");
    pen_put(pen, ROLE_TEXT, "  mean %s",
            format_rate_fitted(live->total_bytes / live->total_ns, app->unit).text);
    pen_put(pen, ROLE_TEXT, "  peak %s", format_rate_fitted(live->peak_gb_per_s, app->unit).text);
    pen_put(pen, ROLE_TEXT, "  %s moved",
            format_amount((uint64_t)fmin(live->total_bytes, 1e18)).text);
}

static void draw_heading(struct pen *pen, const struct app *app, int index,
                         enum direction direction)
{
    const struct model *model = &app->feed.model;
    const struct gpu_model *gpu = model->gpus[index];
    const struct live_rate *live = &gpu->rates[direction];
    const bool now = app->cursor_ns < 0;
    const double rate = graph_value(app, index, series_of(direction));
    const double ceiling = gpu_ceiling_gb_per_s(gpu, direction);
    const struct label waiting =
        now ? waiting_for(model, index, direction) : label("%s", isnan(rate) ? "not measured" : "");
    if (!isnan(rate))
        pen_put(pen, ROLE_TITLE + BOLD, "  %10s", format_rate_fitted(rate, app->unit).text);
    if (waiting.text[0])
        pen_put(pen, ROLE_DIM, "  %s ", waiting.text);
    if (now && gpu->status.state == GPU_PREPARING && gpu->buffers.wanted_host_bytes)
        gauge_bar(pen, 24, (double)gpu->buffers.host_bytes / (double)gpu->buffers.wanted_host_bytes,
                  ramp_of(direction));
    if (isnan(rate))
        return;
    if (model->settings.pace == PACE_WATCH) {
        put_traffic(pen, app, gpu, live);
        return;
    }
    if (direction == DIRECTION_D2D &&
        gpu_d2d_is_cached(gpu, model->settings.engine, model->settings.size_bytes))
        pen_put(pen, ROLE_WARNING, "  cached");
    if (now)
        put_meaning(pen, app, index, direction, rate);
    else
        put_ratio(pen, app, rate, app->baseline[index][direction],
                  baseline_name(app, app_shown_settings(app, true)).text);
    /* A faster rate is from before the link retrained. */
    struct label unused;
    const bool retrained = now ? gpu->condition.link_fell && rate > ceiling
                               : past_link_differs(model, index, app->cursor_ns, &unused);
    if (!isnan(ceiling) && (direction == DIRECTION_D2D || !retrained))
        pen_put(pen, ROLE_DIM, "  %.0f%% of %s", 100 * rate / ceiling,
                format_rate_number(ceiling, app->unit).text);
    if (now)
        put_spread(pen, app, live);
}

static void draw_big_number(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                            enum direction direction)
{
    const double rate = graph_value(app, gpu, series_of(direction));
    const double due = glance_due_gb_per_s(&app->feed.model, gpu, direction);
    const bool degraded = due > gpu_ceiling_gb_per_s(app->feed.model.gpus[gpu], direction);
    /* Doctor has a normal range only for copies over the link. */
    const double judged =
        !bit_has(DIRECTIONS_HOST, (int)direction) || app->settings.pace == PACE_WATCH ? (double)NAN
        : degraded                                                                    ? 1
                   : glance_path_gb_per_s(&app->feed.model, gpu) / due;
    const struct label number = format_rate_number(rate, app->unit);
    const int width = gauge_digits(NULL, 0, 0, 0, number.text);
    rect_take_left(&area, 2);
    rect_take_top(&area, (area.height - GAUGE_DIGIT_ROWS - 1) / 2);
    if (isnan(rate) || width > area.width)
        return;
    gauge_digits(canvas, area.x + area.width - width, area.y, (int)role_of(ramp_of(direction), 1),
                 number.text);
    struct pen pen = pen_at(canvas, area, GAUGE_DIGIT_ROWS);
    pen_put_right(&pen, ROLE_DIM, " %s/s", NAME_OF(rate_units, app->unit));
    pen.x += 2;
    if (!isnan(due))
        gauge_against_range(&pen, pen_room(&pen), rate / due,
                            normal_least_gb_per_s(judged * due) / due, NORMAL_SHARE_MAX * judged,
                            ramp_of(direction));
}

void rate_draw(struct canvas *canvas, const struct app *app, struct rect area, int rows, int gpu,
               enum direction direction)
{
    const bool big = has_big_number(app, area, rows);
    struct pen heading = panel_direction_heading(canvas, &area, direction);
    draw_heading(&heading, app, gpu, direction);
    if (big)
        draw_big_number(canvas, app, rect_take_right(&area, BIG_COLUMNS), gpu, direction);
    if (area.height > 0)
        graph_draw(canvas, app, area, gpu, series_of(direction));
}
