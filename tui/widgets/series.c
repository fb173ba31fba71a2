#include "tui/widgets/series.h"

#include "engine/base/stats.h"
#include "tui/widgets/gauge.h"
#include "tui/widgets/panel.h"
#include "tui/widgets/plot.h"
#include "tui/widgets/timeline.h"

#include <math.h>

/* A column shows its mean, unless some moment in it was this much lower. */
#define DIP_SHARE 0.85
#define IN_PROGRESS_NS NS_PER_S
/* How much longer a lane may wait for each other GPU that takes a turn. */
#define LEASE_MAX_NS (200 * NS_PER_MS)
enum { BIG_COLUMNS = 23, BIG_MIN_COLUMNS = 96, BIG_MIN_ROWS = 6 };

static bool is_running(const struct model *model, int gpu)
{
    return !model->settings.paused && model->settings.experiment == EXPERIMENT_LIVE &&
           model->gpus[gpu]->status.state == GPU_READY;
}

static double rate_at(const struct model *model, int gpu, enum direction direction, int64_t from_ns,
                      int64_t dot_ns)
{
    const struct lane *lane = &model->gpus[gpu]->lanes[direction];
    const struct history_point point = history_read(lane->history, from_ns, from_ns + dot_ns);
    /* Between turns the last sample stands, but not through a copy that is overdue. */
    const int64_t round_ns =
        model->settings.together ? 0 : (bit_count(model->gpu_set) - 1) * LEASE_MAX_NS;
    const bool held =
        lane->unbroken && is_running(model, gpu) && from_ns >= lane->last_ns &&
        from_ns - lane->last_ns < MAX(2 * lane->interval_ns, IN_PROGRESS_NS) + round_ns;
    if (isnan(point.mean))
        return held ? lane->last_gb_per_s : (double)NAN;
    return point.low < DIP_SHARE * point.mean ? point.low : point.mean;
}

double lane_shown_gb_per_s(const struct app *app, int gpu, enum direction lane)
{
    const int64_t dot_ns = app_dot_ns(app);
    if (app->cursor_ns < 0)
        return app->feed.model.gpus[gpu]->lanes[lane].gb_per_s;
    return rate_at(&app->feed.model, gpu, lane, app->cursor_ns / dot_ns * dot_ns, dot_ns);
}

/* Returns the rate at the top of the scale, which lies at `reach` of the plot's height. */
static double fill_graph(const struct plot *plot, const struct app *app, int gpu,
                         enum direction lane, double reach)
{
    const struct model *model = &app->feed.model;
    const struct window window = window_for(app, plot->area.width);
    const double ceiling = gpu_ceiling_gb_per_s(model->gpus[gpu], lane);
    double heights[2 * CANVAS_MAX_COLUMNS];
    double max = app->baseline[gpu][lane];
    for (int dot = 0; dot < 2 * window.columns; dot++) {
        heights[dot] =
            rate_at(model, gpu, lane, window.first_ns + dot * window.dot_ns, window.dot_ns);
        max = fmax(max, heights[dot]);
    }
    const bool to_data = isnan(ceiling) || max > 1.02 * ceiling || (app->fits_data && max > 0);
    const double top =
        to_data ? plot_round_up(rate_in(max, app->unit)) / rate_in(1, app->unit) : ceiling;
    for (int dot = 0; dot < 2 * window.columns; dot++)
        heights[dot] *= reach / top;
    plot_fill(plot, heights, lane);
    return top;
}

void lane_draw_spark(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                     enum direction lane)
{
    /* The space above keeps one GPU's row apart from the next. */
    fill_graph(&(struct plot){canvas, area, app->graph}, app, gpu, lane, 0.8);
}

static bool has_big_number(const struct app *app, struct rect lane_area, int lane_rows)
{
    return lane_area.width >= BIG_MIN_COLUMNS && lane_rows >= BIG_MIN_ROWS &&
           app->graph != GRAPH_ASCII;
}

struct rect lane_graph_area(const struct app *app, struct rect lane_area, int lane_rows)
{
    if (has_big_number(app, lane_area, lane_rows))
        rect_take_right(&lane_area, BIG_COLUMNS);
    rect_take_left(&lane_area, AXIS_COLUMNS);
    return lane_area;
}

static void draw_graph(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                       enum direction lane)
{
    const struct model *model = &app->feed.model;
    struct plot plot = {canvas, area, app->graph};
    rect_take_left(&plot.area, AXIS_COLUMNS);
    const struct window window = window_for(app, plot.area.width);
    const double top = fill_graph(&plot, app, gpu, lane, 1);
    const double ceiling = gpu_ceiling_gb_per_s(model->gpus[gpu], lane);
    plot_axis(canvas, area, rate_in(top, app->unit));
    if (ceiling <= top && area.height > 1)
        plot_level(&plot, ceiling / top, ROLE_AXIS, false);
    const struct marker *marker = NULL;
    for (size_t age = 0; (marker = model_marker(model, age)) && marker->time_ns >= window.first_ns;
         age++)
        if (marker->gpu < 0 || marker->gpu == gpu)
            plot_upright(&plot, window_column(&window, marker->time_ns), ROLE_MARKER, false);
    plot_level(&plot, app->baseline[gpu][lane] / top, ROLE_TITLE, true);
    if (app->cursor_ns >= 0)
        plot_upright(&plot, window_column(&window, app->cursor_ns), ROLE_TITLE, true);
    canvas_add_hit(canvas, (struct hit){plot.area, "", gpu, window.first_ns, 2 * window.dot_ns});
}

/* Why a lane has no rate to show, or empty if it has one. */
static struct label waiting_for(const struct model *model, int index, enum direction direction)
{
    const struct gpu_model *gpu = model->gpus[index];
    const struct lane *lane = &gpu->lanes[direction];
    const int64_t silent_ns = model->now_ns - lane->last_ns;
    const bool unknown = isnan(lane->gb_per_s);
    if (gpu->status.state != GPU_READY)
        return label(gpu->status.state == GPU_STARTING ? "opening the GPU…" : "preparing buffers…");
    if (!is_running(model, index))
        return label("%s", unknown ? "not measuring" : "");
    if (model->settings.pace == PACE_WATCH)
        return label("%s", !unknown                     ? ""
                           : silent_ns > IN_PROGRESS_NS ? "traffic unknown"
                                                        : "listening…");
    const bool alone = bit_count(model->gpu_set) == 1 || model->settings.together;
    if (model->settings.pace == PACE_FULL && silent_ns > IN_PROGRESS_NS && (unknown || alone))
        return label("in progress, %s", format_clock(silent_ns).text);
    return label("%s", unknown ? "measuring…" : "");
}

static void put_change(struct pen *pen, double percent, const char *since)
{
    const int role = fabs(percent) < 3 ? ROLE_DIM : percent < 0 ? ROLE_BAD : ROLE_GOOD;
    const char *arrow = percent < 0 ? "▼" : "▲";
    const struct label change =
        percent >= 100 ? label("▲ %.1fx", 1 + percent / 100)
                       : label("%s %.0f%%", fabs(percent) <= 0.5 ? "=" : arrow, fabs(percent));
    if (isfinite(percent) && pen_put(pen, role + BOLD, "  %s", change.text))
        pen_put(pen, role, " %s", since);
}

static void put_spread(struct pen *pen, const struct app *app, const struct lane *lane)
{
    const struct settings *settings = &app->feed.model.settings;
    double rates[RECENT_SAMPLES];
    const size_t count = MIN(lane->samples, RECENT_SAMPLES);
    for (size_t i = 0; i < count; i++)
        rates[i] = lane->recent[i];
    stats_sort(rates, count);
    if (!isnan(lane->cpu_cores))
        pen_put_right(pen, ROLE_DIM, "  CPU %.1f cores", lane->cpu_cores);
    const struct label spread = label(
        "  p5 %s  p95 %s", format_rate_number(stats_percentile(rates, count, 5), app->unit).text,
        format_rate_number(stats_percentile(rates, count, 95), app->unit).text);
    const struct label each =
        label("  %s a copy", format_duration((double)settings->size_bytes / lane->gb_per_s).text);
    if (settings->pace != PACE_WATCH &&
        text_length(spread.text) + text_length(each.text) <= pen_room(pen))
        pen_put_right(pen, ROLE_DIM, "%s", each.text);
    if (count > 1)
        pen_put_right(pen, ROLE_DIM, "%s", spread.text);
}

static void draw_heading(struct pen *pen, const struct app *app, int index,
                         enum direction direction)
{
    const struct model *model = &app->feed.model;
    const struct gpu_model *gpu = model->gpus[index];
    const struct lane *lane = &gpu->lanes[direction];
    const bool now = app->cursor_ns < 0;
    const double rate = lane_shown_gb_per_s(app, index, direction);
    const double ceiling = gpu_ceiling_gb_per_s(gpu, direction);
    const struct label waiting =
        now ? waiting_for(model, index, direction) : label("%s", isnan(rate) ? "not measured" : "");
    if (!isnan(rate))
        pen_put(pen, ROLE_TITLE + BOLD, "  %10s", format_rate(rate, app->unit).text);
    if (waiting.text[0])
        pen_put(pen, ROLE_DIM, "  %s", waiting.text);
    if (isnan(rate))
        return;
    if (!isnan(ceiling))
        pen_put(pen, ROLE_TEXT, "  %.0f%% of %s", 100 * rate / ceiling,
                format_rate_number(ceiling, app->unit).text);
    if (direction == DIRECTION_D2D && gpu->buffers.cached)
        pen_put(pen, ROLE_WARNING, "  cached");
    if (!isnan(app->baseline[index][direction]))
        put_change(pen, 100 * (rate / app->baseline[index][direction] - 1), "on baseline");
    else if (now && lane->shift.time_ns && model->now_ns - lane->shift.time_ns < 30 * NS_PER_S)
        put_change(pen, 100 * (rate / lane->shift.before_gb_per_s - 1),
                   label("since %s", format_clock(lane->shift.time_ns).text).text);
    if (now)
        put_spread(pen, app, lane);
}

static void draw_big_number(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                            enum direction lane)
{
    const double rate = lane_shown_gb_per_s(app, gpu, lane);
    const double share = rate / gpu_ceiling_gb_per_s(app->feed.model.gpus[gpu], lane);
    const struct label number = format_rate_number(rate, app->unit);
    const int width = gauge_digits(NULL, 0, 0, 0, number.text);
    rect_take_left(&area, 2);
    rect_take_top(&area, (area.height - GAUGE_DIGIT_ROWS - 1) / 2);
    if (isnan(rate) || width > area.width)
        return;
    gauge_digits(canvas, area.x + area.width - width, area.y, (int)role_of(lane, 1), number.text);
    struct pen pen = pen_at(canvas, area, GAUGE_DIGIT_ROWS);
    pen_put_right(&pen, ROLE_DIM, " %s/s", NAME_OF(rate_units, app->unit));
    pen.x += 2;
    if (!isnan(share))
        gauge_bar(&pen, pen_room(&pen), share, lane);
}

void lane_draw(struct canvas *canvas, const struct app *app, struct rect area, int lane_rows,
               int gpu, enum direction lane)
{
    const bool big = has_big_number(app, area, lane_rows);
    struct pen heading = panel_lane_heading(canvas, &area, lane);
    draw_heading(&heading, app, gpu, lane);
    if (big)
        draw_big_number(canvas, app, rect_take_right(&area, BIG_COLUMNS), gpu, lane);
    if (area.height > 0)
        draw_graph(canvas, app, area, gpu, lane);
}
