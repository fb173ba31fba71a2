#include "engine/model/ranking.h"
#include "tui/views/view.h"
#include "tui/widgets/gauge.h"
#include "tui/widgets/panel.h"

#include <math.h>

enum { NAME_COLUMNS = 25, CALLS_COLUMNS = 50, CALLS_MIN_COLUMNS = 130, COSTS_MIN_COLUMNS = 70 };

/* A direction's heading, if `way` is NULL, or else one of its ways. */
struct line {
    enum direction direction;
    const struct ranked *way;
    int folded; /* how many ways that tie with this one are left out after it */
};

struct table {
    struct ranking rankings[DIRECTION_D2D + 1];
    struct line lines[(DIRECTION_D2D + 1) * (WAY_MAX + 1)];
    int count;
    int chosen; /* a line, or -1 if there is no way yet */
};

static bool is_chosen(const struct app *app, const struct ranked *way)
{
    const struct copy_spec *spec = &way->result->spec;
    const struct copy_spec *chosen = &app->chosen_way;
    return chosen->size_bytes && spec->direction == chosen->direction &&
           spec->memory == chosen->memory && spec->engine == chosen->engine;
}

/* Lists the lines, with at most `tie_max` of the ways that share a rank, and the chosen one. */
static void list_lines(struct table *table, const struct app *app, int tie_max)
{
    table->count = 0;
    table->chosen = -1;
    FOR_EACH_BIT (direction, app_directions(app)) {
        const struct ranking *ranking = &table->rankings[direction];
        table->lines[table->count++] = (struct line){(enum direction)direction};
        for (int i = 0; i < ranking->count; i++) {
            const struct ranked *way = &ranking->rows[i];
            if (i - (way->rank - 1) >= tie_max && !is_chosen(app, way)) {
                table->lines[table->count - 1].folded++;
                continue;
            }
            if (table->chosen < 0 || is_chosen(app, way))
                table->chosen = table->count;
            table->lines[table->count++] = (struct line){(enum direction)direction, way};
        }
    }
}

/* Folds ties until the table fits in so many rows, or cannot be folded further. */
static void read_table(struct table *table, const struct app *app, int rows)
{
    const struct model *model = &app->feed.model;
    FOR_EACH_BIT (direction, DIRECTIONS_ALL) {
        struct copy_spec like = copy_spec_from(&model->settings, (enum direction)direction);
        like.pace = PACE_FULL;
        like.both_ways = false;
        ranking_read(&table->rankings[direction], model, app->settings.gpu, EXPERIMENT_RANKING,
                     like);
    }
    int tie_max = WAY_MAX;
    do
        list_lines(table, app, tie_max);
    while (table->count > rows && --tie_max > 0);
}

static void draw_answer(struct canvas *canvas, const struct app *app, struct rect *area,
                        const struct table *table)
{
    const struct progress *progress = &app->feed.model.progress;
    struct sentence best = {""};
    bool needs_many = false;
    FOR_EACH_BIT (direction, app_directions(app)) {
        const struct ranked *first = table->rankings[direction].rows;
        if (table->rankings[direction].count == 0)
            continue;
        needs_many |= engine_joins_copies(first->result->spec.engine);
        const char *plain = direction == DIRECTION_D2D ? "dma" : "pageable";
        text_append(best.text, sizeof best.text, "%s%s by %s%s", best.text[0] ? "; " : "",
                    direction_title((enum direction)direction), way_name(&first->result->spec).text,
                    first->ratio > 1.02
                        ? label(" (%.*fx %s)", first->ratio < 2 ? 2 : 1, first->ratio, plain).text
                        : "");
    }
    if (!best.text[0])
        panel_answer(canvas, area, ROLE_DIM, "%s", app_absence(app));
    else if (progress->pass == 0 && progress->stages > 0 &&
             app->feed.model.settings.experiment == EXPERIMENT_RANKING)
        panel_answer(canvas, area, ROLE_DIM, "Trying every way: %d of %d…", progress->stage + 1,
                     progress->stages);
    else
        panel_answer(canvas, area, ROLE_TITLE + BOLD, "Fastest %s %s: %s.",
                     needs_many ? "for many copies of" : "at",
                     format_size(app->feed.model.settings.size_bytes).text, best.text);
}

static void draw_heading(struct pen pen, const struct app *app, enum direction direction,
                         bool small_pages)
{
    const int width = pen_room(&pen);
    if (width >= CALLS_MIN_COLUMNS)
        pen_put_right(&pen, ROLE_AXIS, "  %-*s", CALLS_COLUMNS - 2, "CUDA calls");
    if (width >= COSTS_MIN_COLUMNS)
        pen_put_right(&pen, ROLE_AXIS, "%7s%8s", "cores",
                      direction == DIRECTION_D2D ? "" : "ms/GiB");
    pen_put_right(&pen, ROLE_AXIS, "%7s%7s", label("%s/s", NAME_OF(rate_units, app->unit)).text,
                  "ratio");
    pen_put(&pen, (int)role_of(ramp_of(direction), 1) + BOLD, "%s", direction_title(direction));
    pen_put(&pen, ROLE_DIM, "  %s", HELP_OF(directions, direction));
    if (small_pages)
        pen_put(&pen, ROLE_WARNING, "  * got no huge pages");
}

static void draw_way(struct pen pen, const struct app *app, const struct line *line,
                     double best_gb_per_s, bool chosen)
{
    const struct result *result = line->way->result;
    const int width = pen_room(&pen);
    const bool leads = line->way->rank == 1;
    if (width >= CALLS_MIN_COLUMNS)
        pen_put_right(&pen, chosen ? ROLE_TEXT : ROLE_DIM, "  %-*s", CALLS_COLUMNS - 2,
                      way_calls(&result->spec).text);
    if (width >= COSTS_MIN_COLUMNS) {
        pen_put_right(
            &pen, ROLE_DIM, "%8s",
            isnan(result->setup_ms_per_gib) ? "" : label("%.0f", result->setup_ms_per_gib).text);
        pen_put_right(&pen, result->cpu_cores >= 0.5 ? ROLE_WARNING : ROLE_DIM, "%7s",
                      isnan(result->cpu_cores) ? "" : label("%.2f", result->cpu_cores).text);
    }
    pen_put_right(&pen, ROLE_TEXT, "%7s",
                  isfinite(line->way->ratio)
                      ? label("%.*fx", line->way->ratio < 10 ? 2 : 0, line->way->ratio).text
                      : "");
    pen_put_right(&pen, ROLE_TITLE + BOLD, "%7s",
                  format_rate_number(result->gb_per_s, app->unit).text);
    pen_put(&pen, leads ? ROLE_GOOD + BOLD : ROLE_DIM, "%3s ",
            label("%s%d", line->way->tied ? "=" : "", line->way->rank).text);
    const int bar_x = pen.x + NAME_COLUMNS + 1;
    pen_put(&pen, chosen ? ROLE_SELECTED + BOLD : ROLE_TEXT, " %s%s ", way_name(&result->spec).text,
            result->small_pages ? "*" : "");
    struct pen note = {pen.canvas, pen.x, pen.y, MIN(bar_x, pen.end)};
    if (line->folded)
        pen_put(&note, ROLE_DIM, "+%d", line->folded);
    if (result->cached)
        pen_put(&note, ROLE_WARNING, " cached");
    pen.x = MAX(bar_x, pen.x);
    bar_draw(pen, result->gb_per_s / best_gb_per_s, ramp_of(line->direction), U'▆');
}

static void draw_line(struct pen pen, const struct app *app, const struct table *table, int index)
{
    const struct line *line = &table->lines[index];
    const struct ranking *ranking = &table->rankings[line->direction];
    double best_gb_per_s = 0;
    bool small_pages = false;
    FOR_EACH (const struct ranked, way, ranking->rows, ranking->count) {
        best_gb_per_s = fmax(best_gb_per_s, way->result->gb_per_s);
        small_pages |= way->result->small_pages;
    }
    if (line->way)
        draw_way(pen, app, line, best_gb_per_s, index == table->chosen);
    else
        draw_heading(pen, app, line->direction, small_pages);
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    const struct rect frame = body;
    struct table table;
    if (!panel_open_selected(canvas, app, &body))
        return 0;
    read_table(&table, app, body.height - 2);
    draw_answer(canvas, app, &body, &table);
    const int first = CLAMP(table.chosen - body.height + 2, 0, MAX(table.count - body.height, 0));
    const bool spaced = table.count + 2 <= body.height;
    for (int i = first, row = 0; i < table.count; i++) {
        row += spaced && i > 0 && !table.lines[i].way;
        draw_line(pen_at(canvas, body, row++), app, &table, i);
    }
    struct pen pen = pen_on_border(canvas, frame, frame.height - 1);
    if (table.chosen >= 0 && body.width < CALLS_MIN_COLUMNS)
        pen_put(&pen, ROLE_TEXT, " %s ",
                way_calls(&table.lines[table.chosen].way->result->spec).text);
    if (!pen_put_right(&pen, ROLE_DIM, " = ties · +N more ties · ms/GiB is set-up "))
        pen_put_right(&pen, ROLE_DIM, " = ties · +N more ties ");
    return 0;
}

/* Goes through every way, so that the cursor brings out those that a tie has folded away. */
static void move_row(struct app *app, int delta)
{
    struct table table;
    read_table(&table, app, INT32_MAX);
    for (int i = table.chosen, left = delta < 0 ? -delta : delta; table.chosen >= 0 && left > 0;) {
        i += delta < 0 ? -1 : 1;
        if (i < 0 || i >= table.count)
            break;
        if (table.lines[i].way) {
            app->chosen_way = table.lines[i].way->result->spec;
            left--;
        }
    }
}

static void take_way_to_live(struct app *app)
{
    struct table table;
    struct fault unused;
    read_table(&table, app, INT32_MAX);
    if (table.chosen < 0)
        return;
    const struct copy_spec *spec = &table.lines[table.chosen].way->result->spec;
    app->settings.memory = spec->memory;
    app->settings.engine = spec->engine;
    app->settings.experiment = EXPERIMENT_LIVE;
    if (!settings_check(&app->settings, &unused))
        app->settings.directions = DIRECTIONS_ALL;
}

const struct view ranking_view = {
    .title = "Ranking",
    .draw = draw,
    .guide =
        "Every memory kind and engine that can work is measured at the present size. The engine is "
        "dma unless one is named; batch and graph make many copies in one call. Ranks with = "
        "differ by no more than the noise. The ratio is to plain pageable copies or, for D2D, to "
        "dma. cores is the CPU that copying takes, and ms/GiB the time to set a buffer up.",
    .hints = {{"s", "type your size"},
              {"↑ ↓", "choose a way", "Down"},
              {"Enter", "take it to Live"}},
    .experiment = EXPERIMENT_RANKING,
    .settings_keys = "sdl",
    .needs_gpu = true,
    .has_panels = true,
    .move_row = move_row,
    .confirm = take_way_to_live,
};
