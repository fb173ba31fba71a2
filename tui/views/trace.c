#include "engine/doctor/trace_rules.h"
#include "tui/views/view.h"
#include "tui/widgets/finding.h"
#include "tui/widgets/output_tail.h"
#include "tui/widgets/site_table.h"
#include "tui/widgets/step_diagram.h"
#include "tui/widgets/trace_rates.h"

#include <stdlib.h>

enum { SIDE_BY_SIDE_COLUMNS = 150, RATES_MIN_ROWS = 7, TABLE_MIN_ROWS = 4, TABLE_MAX_ROWS = 12 };

static int draw_findings(struct canvas *canvas, const struct app *app, struct rect area,
                         const struct diagnosis *diagnosis)
{
    struct sheet sheet = sheet_open(canvas, area, "Findings", app->scroll);
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        finding_write(&sheet, &diagnosis->findings[i], "");
        sheet_line(&sheet);
    }
    for (size_t i = 0; i < diagnosis->unchecked_count; i++)
        sheet_paragraph(&sheet, 0, "", ROLE_DIM, diagnosis->unchecked[i].text);
    return sheet_close(&sheet);
}

/* The step has the first claim on the room. The rates get what it leaves, or its place. */
static void draw_upper(struct canvas *canvas, const struct app *app, struct rect area,
                       const struct trace_summary *summary, const struct site_rows *rows,
                       size_t chosen)
{
    const struct site_row *row = rows->count ? &rows->items[chosen] : NULL;
    const struct traced_phase *phase =
        row && row->phase && row->phase->step ? row->phase : summary->loop;
    const bool has_step = phase && phase->step && area.height >= STEP_MIN_ROWS;
    const int wanted =
        CLAMP((int)(rows->count + summary->phase_count) + 3, TABLE_MIN_ROWS, TABLE_MAX_ROWS);
    int table_rows = MIN(wanted, MAX(area.height * 2 / 5, TABLE_MIN_ROWS));
    if (area.height < table_rows + STEP_MIN_ROWS)
        table_rows = has_step ? area.height - STEP_MIN_ROWS : area.height;
    const int spare = area.height - table_rows - (has_step ? STEP_MAX_ROWS : 0);
    const bool has_rates = app->feed.model.gpu_set && spare >= RATES_MIN_ROWS;
    table_rows += has_rates ? 0 : MAX(spare, 0);
    if (has_rates)
        trace_rates_draw(canvas, app, rect_take_top(&area, spare));
    if (table_rows >= TABLE_MIN_ROWS)
        site_table_draw(canvas, app, rect_take_bottom(&area, table_rows), summary, rows, chosen);
    if (has_step)
        step_diagram_draw(canvas, app, area, phase, row && row->share ? row->share->key.place : -1);
}

static int draw_trace(struct canvas *canvas, const struct app *app, struct rect body,
                      const struct trace_summary *summary, const struct diagnosis *diagnosis)
{
    const bool wide = body.width >= SIDE_BY_SIDE_COLUMNS;
    const int height = body.height;
    const int verdict_rows = text_length(diagnosis->verdict) > body.width - 2 ? 2 : 1;
    pen_paragraph(canvas, rect_inset(rect_take_top(&body, verdict_rows), 1, 0),
                  (diagnosis->severity == SEVERITY_PROBLEM ? ROLE_BAD : ROLE_TITLE) + BOLD,
                  diagnosis->verdict);
    if (!summary->site_count && app->program.look && !diagnosis->unchecked_count) {
        output_tail_draw(canvas, body, &app->program_terminal);
        return 0;
    }
    const bool has_output = app->program.look && height >= 18;
    const int output_rows = has_output && !wide ? MAX(height / 10, 3) : 0;
    const struct site_rows rows = site_rows_create(&app->feed.model, summary);
    const size_t chosen = MIN(app->chosen_site, MAX(rows.count, 1) - 1);
    const bool opens = app->site_is_open && rows.count;
    struct rect lower =
        rect_take_bottom(&body, MAX(opens ? height / 3 : height / 4, 4) + output_rows);
    if (has_output)
        output_tail_draw(canvas,
                         wide ? rect_take_right(&lower, lower.width * 2 / 5)
                              : rect_take_bottom(&lower, output_rows),
                         &app->program_terminal);
    draw_upper(canvas, app, body, summary, &rows, chosen);
    const int max_scroll = opens
                               ? site_details_draw(canvas, app, lower, summary, &rows.items[chosen])
                               : draw_findings(canvas, app, lower, diagnosis);
    free(rows.items);
    return max_scroll;
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    const struct model *model = &app->feed.model;
    if (!model->trace) {
        pen_centred(canvas, canvas_box(canvas, body, ROLE_BORDER), ROLE_DIM,
                    "Measuring this machine's own rates before the program starts…");
        return 0;
    }
    struct trace_summary *summary = trace_summary_create(model->trace);
    struct diagnosis diagnosis = {0};
    trace_judge(model, summary, app->unit, &diagnosis);
    const int max_scroll = draw_trace(canvas, app, body, summary, &diagnosis);
    diagnosis_finish(&diagnosis);
    free(summary);
    return max_scroll;
}

/* Beyond the last row, and in an open site, the keys scroll the box below the table. */
static void move_row(struct app *app, int delta)
{
    const struct model *model = &app->feed.model;
    if (!model->trace)
        return;
    struct trace_summary *summary = trace_summary_create(model->trace);
    const struct site_rows rows = site_rows_create(model, summary);
    const int last = MAX((int)rows.count - 1, 0);
    const int chosen = MIN((int)app->chosen_site, last);
    if (app->site_is_open || (delta > 0 ? chosen == last : app->scroll > 0))
        app->scroll = CLAMP(app->scroll + delta, 0, app->max_scroll);
    else
        app->chosen_site = (size_t)CLAMP(chosen + delta, 0, last);
    free(rows.items);
    free(summary);
}

static void open_site(struct app *app)
{
    app->site_is_open = !app->site_is_open;
    app->scroll = 0;
}

static void move_cursor(struct app *app, int delta)
{
    const int stops = 1 << (STEP_ZOOMS - 1 - app->step_zoom);
    const int from = app->step_cursor || delta > 0 ? app->step_cursor : STEP_CURSOR_STOPS;
    app->step_cursor = CLAMP(from + delta * stops, 1, STEP_CURSOR_STOPS);
}

static void zoom(struct app *app, int delta)
{
    app->step_zoom = cycle(app->step_zoom, delta, STEP_ZOOMS);
}

const struct view trace_view = {
    .title = "Trace",
    .draw = draw,
    .guide = "This is one typical step of your program's loop. Red is time in which it runs no "
             "kernel, so that the GPU is idle or works for others. A site is a line that the GPU "
             "waits for, and its gain is how much shorter its fix would make a step, or ? if that "
             "is not known. Staged data goes through the framework's own pinned buffer first. q "
             "leaves the screen and lets the program run on.",
    .hints = {{"Enter", "open a site"}, {"← →", "read the step", "Right"}, {"z", "zoom"}},
    .experiment = EXPERIMENT_TRACE,
    .move_cursor = move_cursor,
    .move_row = move_row,
    .confirm = open_site,
    .zoom = zoom,
};
