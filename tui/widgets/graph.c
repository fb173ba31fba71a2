#include "tui/widgets/graph.h"

#include "engine/doctor/glance.h"
#include "tui/widgets/plot.h"
#include "tui/widgets/timeline.h"

#include <math.h>

/* The last rate is drawn for at least this long while the next sample is awaited. */
#define HOLD_MIN_NS NS_PER_S
/* GPUs that are measured in turn each get a lease of 90 ms. The last rate is drawn for this much
 * longer for each other GPU, which leaves room for a lease to overrun. */
#define LEASE_MAX_NS (200 * NS_PER_MS)
/* An idle link carries about a megabyte a second, which should not fill the graph. */
#define TRAFFIC_MIN_TOP_GB_PER_S 0.1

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

/* At watch pace a rate is other programs' traffic, which is mostly small and comes in bursts. */
static bool is_traffic(const struct model *model, enum series_id series)
{
    return model->settings.pace == PACE_WATCH && !series_table[series].read;
}

static double value_at(const struct model *model, int gpu, enum series_id series, int64_t from_ns,
                       int64_t dot_ns)
{
    const struct gpu_model *state = model->gpus[gpu];
    const struct series *row = &series_table[series];
    const double value =
        series_merge(state, series, is_traffic(model, series) ? MERGE_KEEP_PEAKS : row->merge,
                     from_ns, from_ns + dot_ns);
    if (!isnan(value))
        return value;
    if (!row->read)
        return held_rate(model, gpu, series, from_ns);
    return from_ns >= state->read_ns && from_ns - state->read_ns < HOLD_MIN_NS ? row->read(state)
                                                                               : (double)NAN;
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

/* A rate is drawn against what its link should carry, so that a faulty link leaves its graph half
 * empty. */
static double scale_of(const struct model *model, int gpu, enum series_id series)
{
    return series_table[series].read ? series_table[series].ceiling(model->gpus[gpu])
                                     : glance_due_gb_per_s(model, gpu, (enum direction)series);
}

/* Returns the value at the top of the scale, which lies at `reach` of the plot's height. Zero lies
 * at `base`. */
static double fill_graph(const struct plot *plot, const struct app *app, int gpu,
                         enum series_id series, double ceiling, double base, double reach)
{
    const struct model *model = &app->feed.model;
    const struct window window = window_for(app, plot->area.width);
    const double factor = shown_per_unit(app, series);
    double heights[2 * CANVAS_MAX_COLUMNS];
    double max = app->baseline[gpu][series];
    for (int dot = 0; dot < 2 * window.columns; dot++) {
        heights[dot] =
            value_at(model, gpu, series, window.first_ns + dot * window.dot_ns, window.dot_ns);
        if (!is_traffic(model, series) || window.first_ns + dot * window.dot_ns > model->changed_ns)
            max = fmax(max, heights[dot]);
    }
    if (is_traffic(model, series))
        max = fmax(max, TRAFFIC_MIN_TOP_GB_PER_S);
    const bool to_data = isnan(ceiling) || max > 1.02 * ceiling || (app->fits_data && max > 0) ||
                         (is_traffic(model, series) && max < 0.8 * ceiling);
    const double top = to_data ? plot_round_up(max * factor) / factor : ceiling;
    for (int dot = 0; dot < 2 * window.columns; dot++)
        heights[dot] = heights[dot] > top ? reach : base + heights[dot] * (reach - base) / top;
    plot_fill(plot, heights, series_table[series].ramp);
    return top;
}

void graph_draw_spark(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                      enum series_id series)
{
    const struct plot plot = {canvas, area, app->graph};
    const struct window window = window_for(app, area.width);
    /* A row is only four dots high. In a strip the lowest dot means zero, so that a small load
     * stands out from none. In the list of GPUs, the space above keeps the rows apart, and all
     * share one scale. */
    const bool strip = series_table[series].read;
    double ceiling = NAN;
    FOR_EACH_BIT (each, strip ? BIT(gpu) : app->feed.model.gpu_set)
        ceiling = fmax(ceiling, scale_of(&app->feed.model, each, series));
    fill_graph(&plot, app, gpu, series, ceiling, strip ? 0.25 / area.height : 0, strip ? 1 : 0.8);
    if (app->cursor_ns >= 0)
        plot_upright(&plot, window_column(&window, app->cursor_ns), ROLE_TITLE, true);
}

void graph_draw(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                enum series_id series)
{
    const struct model *model = &app->feed.model;
    struct plot plot = {canvas, area, app->graph};
    rect_take_left(&plot.area, AXIS_COLUMNS);
    const struct window window = window_for(app, plot.area.width);
    const double due = scale_of(model, gpu, series);
    const double top = fill_graph(&plot, app, gpu, series, due, 0, 1);
    const double ceiling = gpu_ceiling_gb_per_s(model->gpus[gpu], (enum direction)series);
    plot_axis(canvas, area, top * shown_per_unit(app, series));
    if (ceiling <= top && area.height > 1)
        plot_level(&plot, ceiling / top, due > ceiling ? ROLE_BAD : ROLE_AXIS, false);
    if (due > ceiling && due <= top && area.height > 1)
        plot_level(&plot, due / top, ROLE_AXIS, false);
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
