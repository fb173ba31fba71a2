#include "tui/widgets/rate.h"

#include "engine/base/stats.h"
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
        label("  %s a copy", format_duration((double)settings->size_bytes / live->gb_per_s).text);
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
    if (!gpu->telemetry.traffic_counted)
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
    const struct shift *shift = shift_in_force(model, index, direction);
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
    /* A faster rate is from before the link retrained. */
    if (!isnan(ceiling) &&
        !(gpu->condition.link_fell && direction != DIRECTION_D2D && rate > ceiling))
        pen_put(pen, ROLE_TEXT, "  %.0f%% of %s", 100 * rate / ceiling,
                format_rate_number(ceiling, app->unit).text);
    if (direction == DIRECTION_D2D && gpu->buffers.cached)
        pen_put(pen, ROLE_WARNING, "  cached");
    if (!isnan(app->baseline[index][direction]))
        put_change(pen, 100 * (rate / app->baseline[index][direction] - 1), "on baseline");
    else if (now && shift)
        put_change(pen, shift_percent(shift),
                   label("since %s", format_clock(shift->step.time_ns).text).text);
    if (now)
        put_spread(pen, app, live);
}

static void draw_big_number(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                            enum direction direction)
{
    const double rate = graph_value(app, gpu, series_of(direction));
    const double share = rate / gpu_ceiling_gb_per_s(app->feed.model.gpus[gpu], direction);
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
    if (!isnan(share))
        gauge_bar(&pen, pen_room(&pen), share, ramp_of(direction));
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
