#include "engine/doctor/glance.h"
#include "tui/draw/layout.h"
#include "tui/views/view.h"
#include "tui/widgets/event_log.h"
#include "tui/widgets/finding.h"
#include "tui/widgets/graph.h"
#include "tui/widgets/panel.h"
#include "tui/widgets/programs.h"
#include "tui/widgets/rate.h"
#include "tui/widgets/strips.h"
#include "tui/widgets/timeline.h"

#include <math.h>

/* Strips and the boxes of programs and events get only the room that the rates can spare. */
enum { RATE_MIN_ROWS = 5, BOXES_MIN_ROWS = 30, BOXES_MIN_COLUMNS = 80 };

static void draw_panel(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                       uint64_t shown)
{
    const struct model *model = &app->feed.model;
    struct rect inside = panel_open(canvas, app, area, gpu);
    if (panel_tell_failure(canvas, app, inside, gpu))
        return;
    inside = rect_inset(inside, 1, 0);
    const int count = MAX(bit_count(shown), 1);
    const struct rect markers = rect_take_bottom(&inside, inside.height > 2 * count);
    const struct gpu_model *state = model->gpus[gpu];
    const bool small_pages = state->buffers.small_pages && model_is_live(model, gpu);
    const struct label doubt = small_pages ? label(NO_HUGE_PAGES) : gpu_placement_doubt(model, gpu);
    const bool notice = notice_is_fresh(model, state->notice_ns);
    if (notice || doubt.text[0]) {
        const struct rect room = {inside.x, inside.y, inside.width,
                                  CLAMP(inside.height - count, 0, 2)};
        rect_take_top(&inside,
                      pen_paragraph(canvas, room, ROLE_WARNING + BOLD,
                                    notice ? text_sentence(state->notice.cause).text : doubt.text));
    }
    const int spare_rows = inside.height - RATE_MIN_ROWS * count;
    const uint64_t strips =
        strips_choose(state, spare_rows < 3 ? MAX(spare_rows, 0) : (spare_rows + 3) / 2);
    const int strip_rows = spare_rows >= 4 * bit_count(strips) ? 2 : 1;
    const struct rect below = rect_take_bottom(&inside, strip_rows * bit_count(strips));
    const int rows = inside.height / count;
    int slot = 0;
    FOR_EACH_BIT (direction, shown)
        rate_draw(canvas, app, layout_row(inside, slot++, count), rows, gpu,
                  (enum direction)direction);
    const struct rect graphs = rate_graph_area(app, inside, rows);
    strips_draw(canvas, app, below, graphs, gpu, strips);
    timeline_draw_markers(canvas, app,
                          (struct rect){graphs.x, markers.y, graphs.width, markers.height}, gpu);
    if (rows > 1)
        timeline_draw_times(canvas, app,
                            (struct rect){graphs.x, area.y + area.height - 1, graphs.width, 1});
}

static void draw_row(struct canvas *canvas, const struct app *app, struct rect area, int index,
                     uint64_t shown)
{
    enum { NAME_COLUMNS = 16, READING_COLUMNS = 11, SPARK_MIN_COLUMNS = 4 };
    const struct gpu_model *gpu = app->feed.model.gpus[index];
    const bool selected = index == app->settings.gpu;
    canvas_add_hit(canvas, (struct hit){area, .gpu = index});
    if (area.x + area.width < canvas->width)
        canvas_put(canvas, area.x + area.width - 1, area.y, U'│', ROLE_BORDER);
    struct pen pen = pen_at(canvas, area, 0);
    const struct glance glance =
        glance_at(&app->feed.model, index, (enum direction)bit_next(shown, 0));
    pen.end--;
    pen_put(&pen, selected ? ROLE_SELECTED + BOLD : ROLE_TEXT,
            area.width >= 60 ? " GPU %-2d " : " %2d ", index);
    pen_put(&pen, severity_role(glance.severity) + BOLD, "%s",
            glance.text.text[0] && !glance.excused && app->cursor_ns < 0
                ? severity_sign(glance.severity)
                : " ");
    if (area.width >= 100) {
        struct pen name = {pen.canvas, pen.x + 1, pen.y, pen.x + NAME_COLUMNS};
        pen_prose(&name, ROLE_DIM, gpu_short_name(&gpu->info));
        pen.x += NAME_COLUMNS;
    }
    if (gpu->status.state == GPU_FAILED) {
        pen.x++;
        pen_prose(&pen, ROLE_BAD, gpu->status.fault.cause);
        return;
    }
    const struct rect rest = {pen.x, area.y, pen_room(&pen), 1};
    int slot = 0;
    FOR_EACH_BIT (direction, shown) {
        struct rect cell = layout_column(rest, slot++, bit_count(shown));
        pen = pen_at(canvas, cell, 0);
        pen_put(&pen, (int)role_of(ramp_of((enum direction)direction), 1), " %s",
                direction_title((enum direction)direction));
        pen_put(&pen, ROLE_TITLE + BOLD, " %5s",
                format_rate_number(graph_value(app, index, series_of((enum direction)direction)),
                                   app->unit)
                    .text);
        rect_take_left(&cell, MAX(pen.x - cell.x + 1, READING_COLUMNS));
        if (rest.width / bit_count(shown) >= READING_COLUMNS + SPARK_MIN_COLUMNS)
            graph_draw_spark(canvas, app, cell, index, series_of((enum direction)direction));
    }
}

static void draw_boxes(struct canvas *canvas, const struct app *app, struct rect area)
{
    programs_draw(canvas, app, rect_take_left(&area, MIN(PROGRAMS_COLUMNS, area.width * 2 / 5 + 3)),
                  app->settings.gpu);
    event_log_draw(canvas, app, area);
}

static void draw_total(struct pen pen, const struct app *app, uint64_t shown)
{
    const uint64_t gpus = model_working_gpus(&app->feed.model);
    pen_put(&pen, ROLE_TITLE + BOLD, " %d GPUs in all", bit_count(gpus));
    FOR_EACH_BIT (direction, shown) {
        double total = 0;
        FOR_EACH_BIT (gpu, gpus)
            total += graph_value(app, gpu, series_of((enum direction)direction));
        pen_put(&pen, (int)role_of(ramp_of((enum direction)direction), 1) + BOLD, "   %s %s",
                direction_title((enum direction)direction),
                isnan(total) ? "…" : format_rate_fitted(total, app->unit).text);
    }
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    const uint64_t gpus = app->alone ? BIT(app->settings.gpu) : app->feed.model.gpu_set;
    const struct settings *settings = app_shown_settings(app, true);
    const uint64_t shown = settings_directions(&app->settings);
    if (settings->together && settings->pace != PACE_WATCH &&
        bit_count(app->feed.model.gpu_set) > 1)
        draw_total(pen_at(canvas, rect_take_top(&body, 1), 0), app, shown);
    /* The status line grows and shrinks, which must not move the boxes in and out. */
    if (canvas->height >= BOXES_MIN_ROWS && body.width >= BOXES_MIN_COLUMNS)
        draw_boxes(canvas, app,
                   rect_take_bottom(&body, MIN(canvas->height / 6, EVENT_LOG_MAX_ROWS + 2)));
    const struct live_layout layout =
        layout_live(body, bit_count(gpus), bit_count(gpus & (BIT(app->settings.gpu) - 1)),
                    MAX(bit_count(shown), 1));
    int slot = 0;
    FOR_EACH_BIT (gpu, gpus) {
        if (layout.rows[slot].width)
            draw_row(canvas, app, layout.rows[slot], gpu, shown);
        if (layout.panels[slot].width)
            draw_panel(canvas, app, layout.panels[slot], gpu, shown);
        slot++;
    }
    return 0;
}

const struct view live_view = {
    .title = "Live",
    .draw = draw,
    .guide = "Each graph is one direction's rate over time, and the dotted line is the most that "
             "the hardware allows. Beside the rate is doctor's verdict on it or, after a change, "
             "what caused that. The green part of a gauge is the normal range. The strips below "
             "show what else the GPU and the host are doing.",
    .experiment = EXPERIMENT_LIVE,
    .settings_keys = "msdelpna",
    .needs_gpu = true,
    .has_panels = true,
    .has_time_axis = true,
};
