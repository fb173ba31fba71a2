#include "tui/widgets/graph.h"

#include "tui/widgets/plot.h"
#include "tui/widgets/timeline.h"

#include <math.h>

/* The last rate is drawn for at least this long while the next sample is awaited. */
#define HOLD_MIN_NS NS_PER_S
/* GPUs that are measured in turn each get a lease of 90 ms. The last rate is drawn for this much
 * longer for each other GPU, which leaves room for a lease to overrun. */
#define LEASE_MAX_NS (200 * NS_PER_MS)

/* The rate to draw after the newest sample: that sample's, or NAN once the next is overdue. */
static double held_rate(const struct model *model, int gpu, enum series_id series, int64_t time_ns)
{
    const struct live_rate *rate = &model->gpus[gpu]->rates[series];
    const int64_t round_ns =
        model->settings.together ? 0 : (bit_count(model->gpu_set) - 1) * LEASE_MAX_NS;
    const bool held = rate->unbroken && model_is_live(model, gpu) && time_ns >= rate->last_ns &&
                      time_ns - rate->last_ns < MAX(2 * rate->interval_ns, HOLD_MIN_NS) + round_ns;
    return held ? rate->last_gb_per_s : (double)NAN;
}

static double value_at(const struct model *model, int gpu, enum series_id series, int64_t from_ns,
                       int64_t dot_ns)
{
    const double value = series_merge(model->gpus[gpu], series, from_ns, from_ns + dot_ns);
    return isnan(value) && !series_table[series].read ? held_rate(model, gpu, series, from_ns)
                                                      : value;
}

double graph_value(const struct app *app, int gpu, enum series_id series)
{
    const struct model *model = &app->feed.model;
    const int64_t dot_ns = app_dot_ns(app);
    if (app->cursor_ns >= 0)
        return value_at(model, gpu, series, app->cursor_ns / dot_ns * dot_ns, dot_ns);
    return series_table[series].read ? series_table[series].read(model->gpus[gpu])
                                     : model->gpus[gpu]->rates[series].gb_per_s;
}

/* What to multiply a series' values by to show them. */
static double shown_per_unit(const struct app *app, enum series_id series)
{
    return series_table[series].unit ? 1 : rate_in(1, app->unit);
}

/* Returns the value at the top of the scale, which lies at `reach` of the plot's height. */
static double fill_graph(const struct plot *plot, const struct app *app, int gpu,
                         enum series_id series, double reach)
{
    const struct model *model = &app->feed.model;
    const struct window window = window_for(app, plot->area.width);
    const double ceiling = series_table[series].ceiling(model->gpus[gpu]);
    const double factor = shown_per_unit(app, series);
    double heights[2 * CANVAS_MAX_COLUMNS];
    double max = app->baseline[gpu][series];
    for (int dot = 0; dot < 2 * window.columns; dot++) {
        heights[dot] =
            value_at(model, gpu, series, window.first_ns + dot * window.dot_ns, window.dot_ns);
        max = fmax(max, heights[dot]);
    }
    const bool to_data = isnan(ceiling) || max > 1.02 * ceiling || (app->fits_data && max > 0);
    const double top = to_data ? plot_round_up(max * factor) / factor : ceiling;
    for (int dot = 0; dot < 2 * window.columns; dot++)
        heights[dot] *= reach / top;
    plot_fill(plot, heights, series_table[series].ramp);
    return top;
}

void graph_draw_spark(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                      enum series_id series)
{
    /* The space above keeps one row apart from the next. */
    fill_graph(&(struct plot){canvas, area, app->graph}, app, gpu, series, 0.8);
}

void graph_draw(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                enum series_id series)
{
    const struct model *model = &app->feed.model;
    struct plot plot = {canvas, area, app->graph};
    rect_take_left(&plot.area, AXIS_COLUMNS);
    const struct window window = window_for(app, plot.area.width);
    const double top = fill_graph(&plot, app, gpu, series, 1);
    const double ceiling = series_table[series].ceiling(model->gpus[gpu]);
    plot_axis(canvas, area, top * shown_per_unit(app, series));
    if (ceiling <= top && area.height > 1)
        plot_level(&plot, ceiling / top, ROLE_AXIS, false);
    const struct marker *marker = NULL;
    for (size_t age = 0; (marker = model_marker(model, age)) && marker->time_ns >= window.first_ns;
         age++)
        if (marker->gpu < 0 || marker->gpu == gpu)
            plot_upright(&plot, window_column(&window, marker->time_ns), ROLE_MARKER, false);
    plot_level(&plot, app->baseline[gpu][series] / top, ROLE_TITLE, true);
    if (app->cursor_ns >= 0)
        plot_upright(&plot, window_column(&window, app->cursor_ns), ROLE_TITLE, true);
    canvas_add_hit(canvas, (struct hit){plot.area, "", gpu, window.first_ns, 2 * window.dot_ns});
}
