#include "tui/widgets/trace_rates.h"

#include "tui/widgets/gauge.h"
#include "tui/widgets/panel.h"
#include "tui/widgets/plot.h"
#include "tui/widgets/timeline.h"

#include <math.h>

/* Reports come a tenth of a second apart, so the newest bucket of time is not full yet. */
#define LAG_NS (150 * NS_PER_MS)
enum { GAUGE_COLUMNS = 12 };

/* The rate of a direction's copies while they run, or NAN if there were none. */
static double copying_gb_per_s(const struct trace *trace, int gpu, enum direction direction)
{
    struct call_sums sums = {0};
    FOR_EACH (const struct site, site, trace->sites, trace->site_count)
        if (site->key.kind == CALL_COPY && site->gpu == gpu && site->key.direction == direction)
            call_sums_add(&sums, &site->sums);
    return call_sums_gb_per_s(&sums);
}

static void draw_heading(struct pen *pen, const struct app *app, int gpu, enum direction direction)
{
    const struct model *model = &app->feed.model;
    const int64_t end_ns = (model->now_ns - LAG_NS) / TRACE_BUCKET_NS * TRACE_BUCKET_NS;
    const double now = trace_gb_per_s(model->trace, gpu, direction, end_ns - NS_PER_S, end_ns);
    const double copying = copying_gb_per_s(model->trace, gpu, direction);
    const double own = trace_own_gb_per_s(model, gpu, direction);
    const double best = isnan(own) ? gpu_ceiling_gb_per_s(model->gpus[gpu], direction) : own;
    pen_put(pen, (int)role_of(ramp_of(direction), 1) + BOLD, "%s", direction_title(direction));
    if (!model->trace->histories[gpu][direction]) {
        pen_put(pen, ROLE_DIM, "  no copies");
        return;
    }
    if (!isnan(now))
        pen_put(pen, ROLE_TITLE + BOLD, "  %10s", format_rate_fitted(now, app->unit).text);
    if (isnan(copying) ||
        !pen_put(pen, ROLE_TEXT, "  %s while copying",
                 format_rate_fitted(copying, app->unit).text) ||
        isnan(best))
        return;
    pen_put(pen, ROLE_DIM, ", of %s %s", format_rate(best, app->unit).text,
            isnan(own)                   ? "at most"
            : direction == DIRECTION_D2D ? "measured"
                                         : "pinned");
    if (pen_room(pen) > GAUGE_COLUMNS + 1) {
        pen->x = pen->end - GAUGE_COLUMNS;
        gauge_bar(pen, GAUGE_COLUMNS, copying / best, ramp_of(direction));
    }
}

/* A program seldom keeps the link busy for more than a few percent of the time, so the graph is
 * scaled to its data. */
static void draw_graph(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                       enum direction direction)
{
    const struct model *model = &app->feed.model;
    const struct window window = window_for(app, MAX(area.width - AXIS_COLUMNS, 0));
    double heights[2 * CANVAS_MAX_COLUMNS];
    double max = 0.01;
    for (int dot = 0; dot < 2 * window.columns; dot++) {
        /* A step's copies fall into one report or the next, which half a second evens out. */
        const int64_t to_ns = window.first_ns + (dot + 1) * window.dot_ns;
        heights[dot] = to_ns > model->now_ns - LAG_NS
                           ? (double)NAN
                           : trace_gb_per_s(model->trace, gpu, direction,
                                            to_ns - MAX(window.dot_ns, NS_PER_S / 2), to_ns);
        max = fmax(max, heights[dot]);
    }
    const double top = plot_round_up(rate_in(max, app->unit));
    for (int dot = 0; dot < 2 * window.columns; dot++)
        heights[dot] = rate_in(heights[dot], app->unit) / top;
    plot_fill(&(struct plot){canvas, plot_axis(canvas, area, top), app->graph}, heights,
              ramp_of(direction));
}

/* Until another is chosen, it is the first that the program copies to. */
static int shown_gpu(const struct app *app)
{
    const struct model *model = &app->feed.model;
    FOR_EACH_BIT (gpu, app->settings.gpu == bit_next(model->gpu_set, 0) ? model->gpu_set : 0)
        if (model->trace->histories[gpu][DIRECTION_H2D])
            return gpu;
    return app->settings.gpu;
}

/* The direction with the most bytes in the last minute gets most of the room. */
void trace_rates_draw(struct canvas *canvas, const struct app *app, struct rect area)
{
    const struct model *model = &app->feed.model;
    const int gpu = shown_gpu(app);
    struct rect inside = rect_inset(panel_open(canvas, app, area, gpu), 1, 0);
    double rates[DIRECTION_BOTH];
    int weights[DIRECTION_BOTH];
    double most = 0;
    int all = 0;
    FOR_EACH_BIT (direction, DIRECTIONS_ALL) {
        rates[direction] = trace_gb_per_s(model->trace, gpu, (enum direction)direction,
                                          model->now_ns - 60 * NS_PER_S, model->now_ns);
        most = fmax(most, rates[direction]);
    }
    FOR_EACH_BIT (direction, DIRECTIONS_ALL)
        all += weights[direction] = !(rates[direction] > 0)         ? 0
                                    : rates[direction] > most / 100 ? 8
                                                                    : 1;
    FOR_EACH_BIT (direction, DIRECTIONS_ALL) {
        const int spare = inside.height - (DIRECTION_BOTH - direction);
        struct rect part = rect_take_top(
            &inside, 1 + (MAX(spare, 0) * weights[direction] + all / 2) / MAX(all, 1));
        all -= weights[direction];
        if (part.height == 0)
            break;
        struct pen pen = pen_at(canvas, rect_take_top(&part, 1), 0);
        draw_heading(&pen, app, gpu, (enum direction)direction);
        if (part.height > 0)
            draw_graph(canvas, app, part, gpu, (enum direction)direction);
    }
    timeline_draw_times(canvas, app,
                        (struct rect){inside.x + AXIS_COLUMNS, area.y + area.height - 1,
                                      inside.width - AXIS_COLUMNS, 1});
}
