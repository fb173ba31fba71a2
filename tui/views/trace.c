#include "engine/doctor/trace_rules.h"
#include "tui/views/view.h"
#include "tui/widgets/finding.h"
#include "tui/widgets/gauge.h"
#include "tui/widgets/output_tail.h"
#include "tui/widgets/panel.h"
#include "tui/widgets/plot.h"
#include "tui/widgets/site_table.h"
#include "tui/widgets/timeline.h"

#include <math.h>
#include <stdlib.h>

/* Reports come a tenth of a second apart, so the newest bucket of time is not full yet. */
#define LAG_NS (150 * NS_PER_MS)
enum { SIDE_BY_SIDE_COLUMNS = 150, GAUGE_COLUMNS = 12 };

/* The rate of a direction's copies while they run, or NAN if there were none. */
static double copying_gb_per_s(const struct trace_summary *summary, int gpu,
                               enum direction direction)
{
    double bytes = 0;
    double copy_ns = 0;
    for (size_t i = 0; i < summary->count && site_is_judged(summary->sites[i], summary); i++) {
        const struct site *site = summary->sites[i];
        if (site->kind == CALL_COPY && site->gpu == gpu && site->direction == direction) {
            bytes += (double)site->whole.bytes;
            copy_ns += (double)site->whole.copy_ns;
        }
    }
    return copy_ns > 0 ? bytes / copy_ns : (double)NAN;
}

static void draw_heading(struct pen *pen, const struct app *app,
                         const struct trace_summary *summary, int gpu, enum direction direction)
{
    const struct model *model = &app->feed.model;
    const int64_t end_ns = (model->now_ns - LAG_NS) / TRACE_BUCKET_NS * TRACE_BUCKET_NS;
    const double now = trace_gb_per_s(model->trace, gpu, direction, end_ns - NS_PER_S, end_ns);
    const double copying = copying_gb_per_s(summary, gpu, direction);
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

/* The direction with the most bytes in the last minute gets most of the room. */
static void draw_rates(struct canvas *canvas, const struct app *app, struct rect area,
                       const struct trace_summary *summary)
{
    const struct model *model = &app->feed.model;
    const int gpu = app->settings.gpu == bit_next(model->gpu_set, 0) && summary->gpu >= 0 &&
                            isnan(copying_gb_per_s(summary, app->settings.gpu, DIRECTION_H2D))
                        ? summary->gpu
                        : app->settings.gpu;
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
        draw_heading(&pen, app, summary, gpu, (enum direction)direction);
        if (part.height > 0)
            draw_graph(canvas, app, part, gpu, (enum direction)direction);
    }
    timeline_draw_times(canvas, app,
                        (struct rect){inside.x + AXIS_COLUMNS, area.y + area.height - 1,
                                      inside.width - AXIS_COLUMNS, 1});
}

/* One bar for the whole stretch, with a character of its own for each part. */
static void draw_time(struct canvas *canvas, struct rect row, const struct trace_summary *summary)
{
    const struct {
        const char *name, *sign;
        double share;
        int role;
    } parts[] = {{"copying", "█", summary->copying_share, ROLE_BAD},
                 {"pinning", "▄", summary->pinning_share, ROLE_WARNING},
                 {"waiting for the GPU", "━", summary->waiting_share, ROLE_GOOD}};
    struct pen pen = pen_at(canvas, row, 0);
    pen_put(&pen, ROLE_DIM, summary->has_loop ? "loop " : "run ");
    for (size_t i = COUNT_OF(parts); i-- > 0;)
        if ((parts[i].share >= 0.005 || i == 0) && pen_room(&pen) > 40)
            pen_put_right(&pen, parts[i].role, "  %s %.0f%%", parts[i].name, 100 * parts[i].share);
    const int left = pen.x;
    const int width = pen_room(&pen);
    double reached = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        for (reached += parts[i].share; pen.x - left < (int)lround(reached * width) &&
                                        pen_put(&pen, parts[i].role, "%s", parts[i].sign);)
            continue;
    while (pen_put(&pen, ROLE_BORDER, "·"))
        continue;
}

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

static int draw_trace(struct canvas *canvas, const struct app *app, struct rect body,
                      const struct trace_summary *summary, const struct diagnosis *diagnosis)
{
    const bool wide = body.width >= SIDE_BY_SIDE_COLUMNS;
    const int height = body.height;
    const int verdict_rows = text_length(diagnosis->verdict) > body.width - 2 ? 2 : 1;
    pen_paragraph(canvas, rect_inset(rect_take_top(&body, verdict_rows), 1, 0),
                  (diagnosis->severity == SEVERITY_PROBLEM ? ROLE_BAD : ROLE_TITLE) + BOLD,
                  diagnosis->verdict);
    if (summary->count)
        draw_time(canvas, rect_inset(rect_take_top(&body, 1), 1, 0), summary);
    if (!summary->count && app->program.look && !diagnosis->unchecked_count) {
        output_tail_draw(canvas, body, &app->program_terminal);
        return 0;
    }
    const bool has_output = app->program.look && height >= 18;
    struct rect lower = rect_take_bottom(
        &body, wide ? height * 3 / 10 : MAX(height / 4, 5) + (has_output ? MAX(height / 7, 3) : 0));
    if (has_output)
        output_tail_draw(canvas,
                         wide ? rect_take_right(&lower, lower.width * 2 / 5)
                              : rect_take_bottom(&lower, MAX(height / 7, 3)),
                         &app->program_terminal);
    const bool has_rates = app->feed.model.gpu_set && body.height >= 9;
    if (body.height >= 4)
        site_table_draw(canvas, app,
                        rect_take_bottom(&body, has_rates ? CLAMP((int)summary->count + 3, 4,
                                                                  MAX(body.height * 2 / 5, 4))
                                                          : body.height),
                        summary);
    if (has_rates)
        draw_rates(canvas, app, body, summary);
    return draw_findings(canvas, app, lower, diagnosis);
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    const struct model *model = &app->feed.model;
    if (!model->trace) {
        pen_centred(canvas, canvas_box(canvas, body, ROLE_BORDER), ROLE_DIM,
                    "Measuring this machine's own rates before the program starts…");
        return 0;
    }
    struct trace_summary *summary = allocate(1, sizeof *summary);
    struct diagnosis diagnosis = {0};
    trace_summarise(model, summary);
    trace_judge(model, summary, app->unit, &diagnosis);
    const int max_scroll = draw_trace(canvas, app, body, summary, &diagnosis);
    diagnosis_finish(&diagnosis);
    free(summary);
    return max_scroll;
}

const struct view trace_view = {
    .title = "Trace",
    .draw = draw,
    .guide = "The graphs are your program's own copies, against what this machine can do. The "
             "table lists the lines that call CUDA, worst first, each with the most that mending "
             "it could gain. q leaves the screen and lets the program run on.",
    .hints = {{"↑ ↓", "scroll", "Down"}, {"← →", "history", "Left"}, {"z", "zoom"}},
    .measures = true,
    .experiment = EXPERIMENT_TRACE,
};
