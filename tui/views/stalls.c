#include "tui/views/view.h"
#include "tui/widgets/gauge.h"
#include "tui/widgets/panel.h"
#include "tui/widgets/plot.h"
#include "tui/widgets/scope.h"

#include <math.h>

static const double spans_us[] = {100e3, 50e3, 20e3, 10e3, 200e3};
enum { SIDE_COLUMNS = 24, SIDE_MIN_COLUMNS = 110, QUIET_ROWS = 2 };

/* NULL until the direction has had a sweep. */
static const struct sweep_log *log_of(const struct app *app, int direction)
{
    const struct gpu_model *gpu = app->feed.model.gpus[app->settings.gpu];
    return gpu && gpu->sweeps && gpu->sweeps[direction].recent.elapsed_ns ? &gpu->sweeps[direction]
                                                                          : NULL;
}

/* The direction that loses the most time, or NULL before the first sweep. */
static const struct sweep_log *worst_log(const struct app *app)
{
    const struct sweep_log *worst = NULL;
    FOR_EACH_BIT (direction, app_directions(app)) {
        const struct sweep_log *log = log_of(app, direction);
        if (log && (!worst || log->recent.stalled_percent > worst->recent.stalled_percent))
            worst = log;
    }
    return worst;
}

/* The index of the stall under the cursor, or -1. */
static int chosen_stall(const struct app *app, const struct scope *scope)
{
    return app->stall_cursor && scope->count
               ? scope->first + MIN(app->stall_cursor, scope->count) - 1
               : -1;
}

static void draw_answer(struct canvas *canvas, const struct app *app, struct rect area)
{
    const struct sweep_log *worst = worst_log(app);
    bool complete = true;
    FOR_EACH_BIT (direction, app_directions(app))
        complete &= log_of(app, direction) != NULL;
    if (worst && worst->recent.pattern != PATTERN_NONE)
        pen_paragraph(canvas, area, ROLE_TITLE + BOLD,
                      text_sentence(stalls_clause(&worst->recent).text).text);
    else if (complete)
        pen_paragraph(canvas, area, ROLE_GOOD + BOLD,
                      "No stalls: nothing held a copy up for 0.2 ms or more in the last sweeps.");
    else
        pen_paragraph(canvas, area, ROLE_DIM, app_absence(app));
}

static void draw_heading(struct pen *pen, const struct stalls *stalls, const struct scope *scope,
                         int chosen)
{
    static const char *const names[PATTERN_COUNT] = {"no stalls", "no period", "in time slices",
                                                     "in frames", "in frames or time slices"};
    if (stalls->pattern == PATTERN_NONE) {
        pen_put(pen, ROLE_GOOD, "  %s", names[PATTERN_NONE]);
    } else {
        pen_put(pen, (stalls->stalled_percent >= 2 ? ROLE_BAD : ROLE_TEXT) + BOLD,
                "  %.*f%% stalled", stalls->stalled_percent < 1.95, stalls->stalled_percent);
    }
    if (chosen >= 0) {
        const struct stall *stall = &scope->sweep->stalls[chosen];
        pen->x += 2;
        pen_put(pen, ROLE_SELECTED + BOLD, " %.2f ms%s ", stall->length_us / 1e3,
                chosen
                    ? label(", %.1f ms after the last", (stall->at_us - stall[-1].at_us) / 1e3).text
                    : "");
    } else if (stalls->pattern != PATTERN_NONE) {
        pen_put(pen, ROLE_TEXT, "  %s", names[stalls->pattern]);
        pen_put(pen, ROLE_DIM, "  worst %s", stall_time(stalls->worst_ns).text);
    }
    pen_put_right(pen, ROLE_DIM, "  a timestamp every %s",
                  format_amount(scope->sweep->tick_bytes).text);
}

/* The share in large digits and, below it, how many stalls there were of each length. */
static void draw_side(struct canvas *canvas, struct rect area, const struct sweep_log *log)
{
    static const int limits_us[] = {500, 1000, 2000, 4000, 8000, 16000, INT32_MAX};
    const struct label number = label("%.0f", log->recent.stalled_percent);
    rect_take_left(&area, 3);
    rect_take_top(&area, area.height > GAUGE_DIGIT_ROWS);
    if (!stalls_are_regular(&log->recent) || area.height < GAUGE_DIGIT_ROWS)
        return;
    struct pen pen = pen_at(canvas, area, GAUGE_DIGIT_ROWS - 1);
    pen.x += gauge_digits(canvas, area.x, area.y, ROLE_BAD, number.text);
    pen_put(&pen, ROLE_DIM, " %% stalled");
    rect_take_top(&area, GAUGE_DIGIT_ROWS + 1);
    int counts[COUNT_OF(limits_us)] = {0};
    int most = 1;
    FOR_EACH (const struct stall, stall, log->sweeps->stalls, log->sweeps->count) {
        size_t bin = 0;
        while (stall->length_us > limits_us[bin])
            bin++;
        counts[bin]++;
        most = MAX(most, counts[bin]);
    }
    if (area.height <= (int)COUNT_OF(limits_us))
        return;
    pen = pen_at(canvas, rect_take_top(&area, 1), 0);
    pen_put(&pen, ROLE_DIM, "lengths in this sweep");
    for (size_t bin = 0; bin < COUNT_OF(limits_us); bin++) {
        const bool last = bin + 1 == COUNT_OF(limits_us);
        pen = pen_at(canvas, area, (int)bin);
        pen_put(&pen, ROLE_AXIS, "%s%3g ms ", last ? ">" : "<", limits_us[bin - last] / 1e3);
        pen_put_right(&pen, counts[bin] ? ROLE_TEXT : ROLE_DIM, "%4d", counts[bin]);
        gauge_bar(&pen, pen_room(&pen), (double)counts[bin] / most, ramp_of(log->recent.direction));
    }
}

static void draw_direction(struct canvas *canvas, const struct app *app, struct rect area,
                           int side_columns, enum direction direction)
{
    const struct sweep_log *log = log_of(app, (int)direction);
    if (area.height == 0)
        return;
    struct pen heading = panel_direction_heading(canvas, &area, direction);
    if (!log) {
        pen_put(&heading, ROLE_DIM, "  %s", app_absence(app));
        return;
    }
    const struct scope scope = scope_trigger(log, spans_us[app->sweep_zoom]);
    const int chosen = log == worst_log(app) ? chosen_stall(app, &scope) : -1;
    draw_heading(&heading, &log->recent, &scope, chosen);
    if (side_columns)
        draw_side(canvas, rect_take_right(&area, side_columns), log);
    struct rect bracket =
        rect_take_top(&area, stalls_are_regular(&log->recent) && area.height >= 5);
    rect_take_left(&bracket, AXIS_COLUMNS);
    scope_draw_period(canvas, bracket, &scope);
    if (area.height > 0)
        scope_draw(canvas, app, area, &scope, chosen);
}

/* A direction with a pattern gets four times the room of one without. */
static int weight_of(const struct app *app, int direction)
{
    return log_of(app, direction) && stalls_are_regular(&log_of(app, direction)->recent) ? 4 : 1;
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    const int border_y = body.y + body.height - 1;
    if (!panel_open_selected(canvas, app, &body))
        return 0;
    const int side_columns =
        body.width >= SIDE_MIN_COLUMNS && app->graph != GRAPH_ASCII ? SIDE_COLUMNS : 0;
    rect_take_top(&body, body.height >= 30);
    draw_answer(canvas, app, rect_take_top(&body, body.height >= 12 ? 2 : 1));
    int weights = 0;
    int left = bit_count(app_directions(app));
    FOR_EACH_BIT (direction, app_directions(app))
        weights += weight_of(app, direction);
    FOR_EACH_BIT (direction, app_directions(app)) {
        const int least = MIN(QUIET_ROWS, body.height / MAX(left, 1));
        const int rows =
            least + (body.height - least * left) * weight_of(app, direction) / MAX(weights, 1);
        draw_direction(canvas, app, rect_take_top(&body, rows), side_columns,
                       (enum direction)direction);
        weights -= weight_of(app, direction);
        left--;
    }
    scope_draw_times(
        canvas,
        (struct rect){body.x + AXIS_COLUMNS, border_y, body.width - AXIS_COLUMNS - side_columns, 1},
        spans_us[app->sweep_zoom]);
    return 0;
}

static void move_cursor(struct app *app, int delta)
{
    const struct sweep_log *log = worst_log(app);
    const int count = log ? scope_trigger(log, spans_us[app->sweep_zoom]).count : 0;
    app->stall_cursor = cycle(MIN(app->stall_cursor, count), delta, count + 1);
}

static void zoom(struct app *app, int delta)
{
    app->sweep_zoom = cycle(app->sweep_zoom, delta, (int)COUNT_OF(spans_us));
}

const struct view stalls_view = {
    .title = "Stalls",
    .draw = draw,
    .guide = "This is an oscilloscope for the GPU's time. The trace is up while bwscope's copies "
             "run, and drops whenever another program has the GPU or the link. It is triggered on "
             "a stall, so a program that works in frames stands still.",
    .hints = {{"z", "zoom"}, {"Space", "hold"}, {"← →", "read a stall", "Right"}},
    .experiment = EXPERIMENT_STALLS,
    .settings_keys = "dl",
    .needs_gpu = true,
    .has_panels = true,
    .move_cursor = move_cursor,
    .zoom = zoom,
};
