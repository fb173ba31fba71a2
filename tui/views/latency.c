#include "tui/draw/layout.h"
#include "tui/views/view.h"
#include "tui/widgets/panel.h"
#include "tui/widgets/plot.h"
#include "tui/widgets/slow_axis.h"

#include <math.h>

/* The empty bins at each side of a histogram, and the fewest bins that it spans. */
enum { MARGIN_BINS = 4, MIN_BINS = 24 };
enum { SLOW_AXIS_MIN_ROWS = 5, HISTOGRAM_MIN_ROWS = 4, SIDE_BY_SIDE_COLUMNS = 170 };

/* Bin i starts at step `first + i * width`, in 256ths of a doubling. */
struct bins {
    const uint64_t *counts;
    int count, first, width;
};

/* A recording from release 1.0 has only the coarse bins. */
static struct bins bins_of(const struct latency *latency)
{
    enum { COARSE_WIDTH = FINE_STEPS_PER_DOUBLING / LATENCY_BINS_PER_DOUBLING };
    struct bins bins =
        latency->fine_width
            ? (struct bins){latency->fine_bins, FINE_BINS, latency->fine_first, latency->fine_width}
            : (struct bins){latency->bins, LATENCY_BINS, latency->first_bin * COARSE_WIDTH,
                            COARSE_WIDTH};
    while (bins.count > 0 && !bins.counts[bins.count - 1])
        bins.count--;
    return bins;
}

static void draw_heading(struct pen *pen, const struct latency *latency)
{
    static const char *const names[] = {"p50", "p99", "p99.9", "worst"};
    const double times_ns[] = {latency->p50_ns, latency->p99_ns, latency->p999_ns,
                               latency->worst_ns};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct label time = format_duration(times_ns[i]);
        if (i == 2 && latency->copies < 1000)
            continue;
        if (text_length(names[i]) + text_length(time.text) + 3 > pen_room(pen))
            return;
        pen_put(pen, ROLE_DIM, "  %s ", names[i]);
        pen_put(pen, (times_ns[i] > 3 * times_ns[0] ? ROLE_WARNING : ROLE_TITLE) + BOLD, "%s",
                time.text);
    }
    pen_put_right(pen, ROLE_DIM, "  %llu %s", (unsigned long long)latency->copies,
                  engine_joins_copies(latency->spec.engine) ? "calls" : "copies");
}

/* Marks p50 and p99, and gives the times at both ends where there is room left. */
static void draw_scale(const struct plot *plot, struct rect row, const struct latency *latency,
                       double first_step, double steps)
{
    const double times_ns[] = {latency->p50_ns, latency->p99_ns};
    struct pen pen = pen_at(plot->canvas, row, 0);
    for (size_t i = 0; i < COUNT_OF(times_ns); i++) {
        const double share = (log2(times_ns[i]) * FINE_STEPS_PER_DOUBLING - first_step) / steps;
        const int column = share > 0 && share < 1 ? (int)(share * row.width) : -1;
        if (column < 0 || row.height == 0 || row.x + column < pen.x)
            continue;
        plot_upright(plot, column, ROLE_MARKER, false);
        struct pen before = {pen.canvas, pen.x, pen.y, row.x + column - 1};
        if (i == 0)
            pen_put(&before, ROLE_AXIS, "%s",
                    format_duration(exp2(first_step / FINE_STEPS_PER_DOUBLING)).text);
        pen.x = row.x + column;
        pen_put(&pen, ROLE_MARKER, "▲ %s ", i ? "p99" : "p50");
    }
    if (row.height)
        pen_put_right(&pen, ROLE_AXIS, "%s",
                      format_duration(exp2((first_step + steps) / FINE_STEPS_PER_DOUBLING)).text);
}

/* Heights go by the square root of the count, so that a thin tail still shows. */
static void draw_histogram(struct canvas *canvas, const struct app *app, struct rect area,
                           const struct latency *latency)
{
    const struct bins bins = bins_of(latency);
    const int shown = MAX(bins.count + 2 * MARGIN_BINS, MIN_BINS);
    const int margin = (shown - bins.count) / 2;
    uint64_t max = 1;
    for (int i = 0; i < bins.count; i++)
        max = MAX(max, bins.counts[i]);
    struct rect scale = rect_take_bottom(&area, area.height > 1);
    const struct rect counts = rect_take_left(&area, AXIS_COLUMNS);
    rect_take_left(&scale, AXIS_COLUMNS);
    for (int row = 0; row < counts.height; row++) {
        struct pen pen = pen_at(canvas, counts, row);
        pen_put_right(&pen, ROLE_BORDER, row == 0 ? "┤" : "│");
        if (row == 0)
            pen_put_right(&pen, ROLE_AXIS, "%llu", (unsigned long long)max);
    }
    double heights[2 * CANVAS_MAX_COLUMNS];
    const int dots = 2 * area.width;
    for (int dot = 0; dot < dots; dot++) {
        const int first = dot * shown / dots;
        uint64_t count = 0;
        for (int bin = first; bin < MAX((dot + 1) * shown / dots, first + 1); bin++)
            if (bin >= margin && bin - margin < bins.count)
                count = MAX(count, bins.counts[bin - margin]);
        heights[dot] = count ? sqrt((double)count / (double)max) : (double)NAN;
    }
    const struct plot plot = {canvas, area, app->graph};
    plot_fill(&plot, heights, ramp_of(latency->spec.direction));
    draw_scale(&plot, scale, latency, bins.first - margin * bins.width, shown * bins.width);
}

static void draw_answer(struct canvas *canvas, const struct app *app, struct rect *area,
                        uint64_t shown)
{
    const struct latency *worst = NULL;
    double ratio = 0;
    FOR_EACH_BIT (direction, shown) {
        const struct latency *latency =
            &app->feed.model.gpus[app->settings.gpu]->latency[direction];
        ratio = fmax(ratio, latency->copies ? latency->worst_ns / latency->p50_ns : 0);
        if (latency->copies && latency->slow.copies > (worst ? worst->slow.copies : 0))
            worst = latency;
    }
    if (engine_joins_copies(app->feed.model.settings.engine))
        panel_answer(canvas, area, ROLE_WARNING + BOLD, JOINED_CALLS ".");
    else if (worst)
        panel_answer(canvas, area, ROLE_TITLE + BOLD, "%s.", slow_copies_clause(worst).text);
    else if (ratio >= 1.5)
        panel_answer(canvas, area, ROLE_TITLE + BOLD,
                     "The slowest copy so far took %.1f times as long as the usual one.", ratio);
    else if (ratio > 0)
        panel_answer(canvas, area, ROLE_TITLE + BOLD,
                     "Copies are steady: the slowest so far took %.0f%% longer than the usual one.",
                     ceil(100 * (ratio - 1)));
    else
        panel_answer(canvas, area, ROLE_DIM, "%s", "");
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    const uint64_t shown = app_directions(app);
    if (!panel_open_selected(canvas, app, &body))
        return 0;
    draw_answer(canvas, app, &body, shown);
    const bool side_by_side = body.width >= SIDE_BY_SIDE_COLUMNS;
    const int rows = side_by_side ? 1 : bit_count(shown);
    if (body.height >= SLOW_AXIS_MIN_ROWS + HISTOGRAM_MIN_ROWS * rows)
        slow_axis_draw(
            canvas, app,
            rect_take_bottom(&body, MAX(body.height / MAX(rows + 1, 3), SLOW_AXIS_MIN_ROWS)),
            app->settings.gpu);
    int slot = 0;
    FOR_EACH_BIT (direction, shown) {
        const struct latency *latency =
            &app->feed.model.gpus[app->settings.gpu]->latency[direction];
        struct rect area =
            (side_by_side ? layout_column : layout_row)(body, slot++, bit_count(shown));
        rect_take_right(&area, side_by_side && slot < bit_count(shown) ? 3 : 0);
        struct pen heading = panel_direction_heading(canvas, &area, (enum direction)direction);
        if (!latency->copies) {
            pen_put(&heading, ROLE_DIM, "  %s", app_absence(app));
            continue;
        }
        draw_heading(&heading, latency);
        draw_histogram(canvas, app, area, latency);
    }
    return 0;
}

const struct view latency_view = {
    .title = "Latency",
    .draw = draw,
    .guide =
        "Each copy is timed by itself, from the call until the wait returns. A histogram shows how "
        "long they took: half are quicker than p50, and 99 in 100 than p99. A copy that takes 2.5 "
        "times as long as usual is drawn on the time axis below, with what coincided with it.",
    .hints = {{"s", "time your own size"}, {"l", "add load"}},
    .experiment = EXPERIMENT_LATENCY,
    .settings_keys = "msdel",
    .needs_gpu = true,
    .has_panels = true,
};
