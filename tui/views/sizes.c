#include "engine/model/curve.h"
#include "engine/model/ranking.h"
#include "tui/draw/layout.h"
#include "tui/views/view.h"
#include "tui/widgets/panel.h"
#include "tui/widgets/plot.h"

#include <math.h>

enum { LEGEND_COLUMNS = 21, WIDE_LEGEND_COLUMNS = 29, CURVE_MAX = 7 };

static double x_of(const struct curve *curve, size_t point)
{
    const double span = log2((double)curve->sizes[curve->count - 1] / (double)curve->sizes[0]);
    return span > 0 ? log2((double)curve->sizes[point] / (double)curve->sizes[0]) / span : 0.5;
}

static int column_of(const struct curve *curve, size_t point, int columns)
{
    return (int)lround(x_of(curve, point) * (2 * columns - 1)) / 2;
}

static void draw_heading(struct pen *pen, const struct app *app, const struct curve *curve)
{
    if (!curve->measured) {
        pen_put(pen, ROLE_DIM, "  %s", app_absence(app));
        return;
    }
    pen_put(pen, ROLE_TITLE + BOLD, "  peak %s", format_rate(curve->peak_gb_per_s, app->unit).text);
    if (curve->spec.hot)
        pen_put(pen, ROLE_WARNING, "  hot cache");
    if (curve->measured == curve->count && !isnan(curve->size_50_bytes)) {
        pen_put(pen, ROLE_TEXT, "  %s overhead", format_duration(curve->fixed_ns).text);
        pen_put(pen, ROLE_TEXT, "  50%% at %s", curve_size_name(curve->size_50_bytes).text);
    }
    if (curve->measured == curve->count && !isnan(curve->size_90_bytes))
        pen_put(pen, ROLE_TEXT, "  90%% at %s", curve_size_name(curve->size_90_bytes).text);
}

/* The chosen way comes first, and then every other that has been measured. Returns how many. */
static int read_curves(struct curve curves[static CURVE_MAX], const struct app *app,
                       enum direction direction)
{
    const struct settings *settings = &app->feed.model.settings;
    const int memories = direction == DIRECTION_D2D ? 1 : MEMORY_COUNT;
    int count = 0;
    for (int i = 0; i < memories * ENGINE_COUNT && count < CURVE_MAX; i++) {
        curves[count] = curve_read(
            &app->feed.model, app->settings.gpu,
            (enum memory_kind)(((int)settings->memory + i % memories) % MEMORY_COUNT),
            (enum copy_engine)(((int)settings->engine + i / memories) % ENGINE_COUNT), direction);
        count += i == 0 || curves[count].measured;
    }
    return count;
}

static void draw_answer(struct canvas *canvas, const struct app *app, struct rect *area,
                        enum direction direction)
{
    const struct settings *now = &app->feed.model.settings;
    const struct curve curve =
        curve_read(&app->feed.model, app->settings.gpu, now->memory, now->engine, direction);
    if (curve.measured < curve.count) {
        panel_answer(canvas, area, ROLE_DIM, "%s", app_absence(app));
        return;
    }
    struct sentence answer =
        sentence("%s (%s) peaks at %s", direction_title(direction), way_name(&curve.spec).text,
                 format_rate(curve.peak_gb_per_s, app->unit).text);
    if (!isnan(curve.size_90_bytes))
        text_append(answer.text, sizeof answer.text, ". A copy of %s gets 90%% of that",
                    curve_size_name(curve.size_90_bytes).text);
    if (!isnan(curve.size_50_bytes))
        text_append(answer.text, sizeof answer.text, ", and below %s it is mostly overhead",
                    curve_size_name(curve.size_50_bytes).text);
    panel_answer(canvas, area, ROLE_TITLE + BOLD, "%s.", answer.text);
}

static void draw_direction(struct canvas *canvas, const struct app *app, struct rect area,
                           int legend_columns, enum direction direction)
{
    const struct model *model = &app->feed.model;
    const enum role roles[CURVE_MAX] = {role_of(ramp_of(direction), 1),
                                        ROLE_MARKER,
                                        ROLE_TEXT,
                                        ROLE_KEY,
                                        ROLE_FOCUS,
                                        ROLE_BAD,
                                        ROLE_DIM};
    struct curve curves[CURVE_MAX];
    const int count = read_curves(curves, app, direction);
    double max = 0;
    for (int i = 0; i < count; i++)
        max = fmax(max, curves[i].peak_gb_per_s);
    const size_t point = MIN((size_t)app->size_point, curves[0].count - 1);
    struct rect heading_area = area;
    heading_area.width = area.width >= 110 ? area.width : MIN(area.width, 71);
    struct pen heading = panel_direction_heading(canvas, &heading_area, direction);
    heading.end = area.x + area.width;
    draw_heading(&heading, app, &curves[0]);
    rect_take_top(&area, 1);

    const double ceiling = gpu_ceiling_gb_per_s(model->gpus[app->settings.gpu], direction);
    const double top = ceiling >= max ? ceiling : plot_round_up(max);
    struct rect legend = rect_take_right(&area, legend_columns);
    struct pen title = pen_at(canvas, rect_take_top(&legend, legend.height > 1), 0);
    pen_put_right(&title, ROLE_DIM, "at %s", format_size(curves[0].sizes[point]).text);
    const struct plot plot = {canvas, plot_axis(canvas, area, rate_in(top, app->unit)), app->graph};
    if (ceiling <= top)
        plot_level(&plot, ceiling / top, ROLE_BORDER, false);
    plot_upright(&plot, column_of(&curves[0], point, plot.area.width), ROLE_AXIS, false);
    for (int i = count; i-- > 0;) {
        const struct curve *curve = &curves[i];
        for (size_t at = 0; at < curve->count; at++) {
            const size_t before = at - (at > 0);
            plot_line(&plot, x_of(curve, before), curve->gb_per_s[before] / top, x_of(curve, at),
                      curve->gb_per_s[at] / top, roles[i]);
        }
        struct pen pen = pen_at(canvas, legend, i);
        const struct label name = way_name(&curve->spec);
        pen_put_right(&pen, (int)roles[i] + BOLD, " %s",
                      format_rate_number(curve->gb_per_s[point], app->unit).text);
        if (!pen_put(&pen, (int)roles[i], " %s", name.text))
            pen_put(&pen, (int)roles[i], " %.5s.%s", name.text,
                    curve->spec.engine == ENGINE_DMA
                        ? ""
                        : label(" %s", NAME_OF(copy_engines, curve->spec.engine)).text);
    }
}

static void draw_size_axis(struct canvas *canvas, const struct app *app, struct rect row)
{
    struct curve axis = {.count = 0};
    axis.count = curve_sizes(&app->feed.model.settings, axis.sizes);
    size_t step = 1;
    while ((size_t)row.width * step < 10 * axis.count && step < axis.count)
        step++;
    struct pen pen = pen_at(canvas, rect_inset(row, -4, 0), 0);
    for (size_t point = 0; point < axis.count; point += step) {
        const struct label name = label(" %s ", format_size(axis.sizes[point]).text);
        const int x = row.x + column_of(&axis, point, row.width) - text_length(name.text) / 2;
        if (x >= pen.x) {
            pen.x = x;
            pen_put(&pen, ROLE_AXIS, "%s", name.text);
        }
    }
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    const uint64_t shown = settings_directions(&app->settings);
    struct rect inside = body;
    if (!panel_open_selected(canvas, app, &inside))
        return 0;
    draw_answer(canvas, app, &inside, (enum direction)bit_next(shown, 0));
    const int legend_columns = inside.width >= 100 ? WIDE_LEGEND_COLUMNS : LEGEND_COLUMNS;
    int slot = 0;
    FOR_EACH_BIT (direction, shown)
        draw_direction(canvas, app, layout_row(inside, slot++, bit_count(shown)), legend_columns,
                       (enum direction)direction);
    draw_size_axis(canvas, app,
                   (struct rect){inside.x + AXIS_COLUMNS, body.y + body.height - 1,
                                 inside.width - AXIS_COLUMNS - legend_columns, 1});
    return 0;
}

static void move_point(struct app *app, int delta)
{
    uint64_t sizes[CURVE_POINTS];
    const int last = (int)curve_sizes(&app->settings, sizes) - 1;
    app->size_point = CLAMP(MIN(app->size_point, last) + delta, 0, last);
}

static void take_size_to_live(struct app *app)
{
    uint64_t sizes[CURVE_POINTS];
    const size_t count = curve_sizes(&app->settings, sizes);
    app->settings.size_bytes = sizes[MIN((size_t)app->size_point, count - 1)];
    app->settings.experiment = EXPERIMENT_LIVE;
}

static void next_mode(struct app *app, int delta)
{
    enum { QUEUED, WAITED, HOT, MODE_COUNT };
    struct settings *settings = &app->settings;
    const int mode = cycle(settings->hot      ? HOT
                           : settings->waited ? WAITED
                                              : QUEUED,
                           delta, MODE_COUNT);
    settings->waited = mode == WAITED;
    settings->hot = mode == HOT;
}

const struct view sizes_view = {
    .title = "Sizes",
    .draw = draw,
    .guide = "Each curve is the rate against the size of a copy. Small copies are mostly overhead, "
             "so the curve rises until the link is full. Every memory kind and engine that you "
             "have tried here keeps its curve.",
    .hints = {{"← →", "read a size", "Right"},
              {"Enter", "take it to Live"},
              {"e", "add an engine"}},
    .experiment = EXPERIMENT_SIZES,
    .settings_keys = "mdexl",
    .needs_gpu = true,
    .has_panels = true,
    .move_cursor = move_point,
    .confirm = take_size_to_live,
    .change_mode = next_mode,
};
