#include "tui/draw/layout.h"
#include "tui/views/view.h"
#include "tui/widgets/panel.h"

#include <math.h>

enum { NAME_COLUMNS = 13, TIME_COLUMNS = 21 };

static int column_at(struct rect area, int64_t time_ns, int64_t span_ns)
{
    return (int)lround(fmin((double)time_ns / (double)span_ns, 1) * (area.width - 1));
}

/* Neighbouring streams differ in shade. */
static void draw_bar(struct canvas *canvas, struct rect area, int64_t from_ns, int64_t to_ns,
                     int64_t span_ns, enum ramp ramp, int stream)
{
    const int first = column_at(area, from_ns, span_ns);
    const int end = MAX(column_at(area, to_ns, span_ns), first + 1);
    const int style = (int)role_of(ramp, stream % 2 ? 0.3 : 1);
    for (int row = 0; to_ns > from_ns && row < area.height; row++)
        for (int column = first; column < end; column++)
            canvas_put(canvas, area.x + column, area.y + row, row == 0 ? U'▇' : U'█', style);
}

static void draw_run(struct canvas *canvas, struct rect area, const struct overlap *run,
                     int64_t span_ns)
{
    const bool predicted = run->row >= OVERLAP_SEQUENCE;
    const bool late = overlap_excess_percent(run) > OVERLAP_ON_TIME_PERCENT;
    rect_take_bottom(&area, area.height >= 3 ? 2 - area.height % 2 : 0);
    struct pen name = pen_at(canvas, rect_take_left(&area, NAME_COLUMNS), 0);
    pen_put(&name, ROLE_TITLE, "%s", HELP_OF(overlap_rows, run->row));
    const struct rect times = rect_take_right(&area, area.width >= 50 ? TIME_COLUMNS : 9);
    struct pen pen = pen_at(canvas, times, 0);
    pen_put_right(&pen, (late ? ROLE_WARNING : ROLE_TITLE) + BOLD, "%s",
                  format_duration((double)run->elapsed_ns).text);
    if (predicted)
        pen_put_right(&pen, late ? ROLE_WARNING : ROLE_DIM, "%s  ",
                      late ? label("%.0f%% late", overlap_excess_percent(run)).text
                      : overlap_excess_percent(run) < -OVERLAP_ON_TIME_PERCENT ? "early"
                                                                               : "on time");
    pen = pen_at(canvas, times, 1);
    if (predicted)
        pen_put_right(&pen, ROLE_DIM, "expected %s",
                      format_duration((double)run->expected_ns).text);

    const struct rect kernels = area.height > 1 ? layout_row(area, 0, 2) : area;
    const struct rect copies = area.height > 1 && predicted ? layout_row(area, 1, 2) : kernels;
    for (int i = 0; i < run->streams; i++) {
        const struct overlap_piece *piece = &run->pieces[i];
        draw_bar(canvas, kernels, piece->kernel_start_ns, piece->kernel_end_ns, span_ns, RAMP_D2D,
                 i);
        draw_bar(canvas, copies, piece->copy_start_ns, piece->copy_end_ns, span_ns, RAMP_D2H, i);
    }
    for (int row = 0; predicted && area.width > 0 && row < area.height; row++)
        canvas_put(canvas, area.x + column_at(area, run->expected_ns, span_ns), area.y + row, U'┃',
                   ROLE_TITLE);
}

/* Whether other load seems to have distorted the times. On an idle GPU no run is much faster than
 * expected, and with page-locked memory none is much slower either. */
static bool overlap_is_disturbed(const struct overlap runs[static OVERLAP_ROW_COUNT])
{
    for (int row = OVERLAP_SEQUENCE; row < OVERLAP_ROW_COUNT; row++) {
        const double excess = overlap_excess_percent(&runs[row]);
        if ((memory_traits[runs[row].spec.memory].locked ? fabs(excess) : -excess) >
            OVERLAP_ON_TIME_PERCENT)
            return true;
    }
    return false;
}

static void draw_answer(struct canvas *canvas, const struct app *app, struct rect *area,
                        const struct overlap *runs)
{
    const struct overlap *best = &runs[OVERLAP_8];
    const double sequence_ns = (double)MAX(runs[OVERLAP_SEQUENCE].elapsed_ns, 1);
    const double saved = 100 - 100 * (double)best->elapsed_ns / sequence_ns;
    const struct process_list *others = &app->feed.model.gpus[app->settings.gpu]->processes;
    const bool shared =
        best->spec.load != LOAD_NONE || (others->count > 0 && !others->items[0].graphics);
    if (shared && overlap_is_disturbed(runs))
        panel_answer(canvas, area, ROLE_WARNING + BOLD, "Other load blurs these times.");
    else if (!memory_traits[best->spec.memory].locked &&
             overlap_excess_percent(best) > OVERLAP_ON_TIME_PERCENT)
        panel_answer(canvas, area, ROLE_WARNING + BOLD,
                     "The overlap is lost, because %s copies block their caller.",
                     NAME_OF(memory_kinds, best->spec.memory));
    else
        panel_answer(canvas, area, (saved > 0 ? ROLE_TITLE : ROLE_WARNING) + BOLD,
                     "8 streams %s %.0f%%: kernel and copy take %s, against %s on one stream.",
                     saved > 0 ? "save" : "cost", fabs(saved),
                     format_duration((double)best->elapsed_ns).text,
                     format_duration(sequence_ns).text);
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    if (!panel_open_selected(canvas, app, &body))
        return 0;
    const struct overlap *runs = app->feed.model.gpus[app->settings.gpu]->overlap;
    const struct overlap *best = &runs[OVERLAP_8];
    if (!best->streams) {
        pen_centred(canvas, body, ROLE_DIM, app_absence(app));
        return 0;
    }
    draw_answer(canvas, app, &body, runs);
    struct pen pen = pen_at(canvas, rect_take_bottom(&body, body.height > OVERLAP_ROW_COUNT), 0);
    pen_put(&pen, (int)role_of(RAMP_D2D, 1), "■ kernel  ");
    pen_put(&pen, (int)role_of(RAMP_D2H, 1), "■ D2H copy  ");
    pen_put(&pen, ROLE_TITLE, "┃ expected");
    pen_put(&pen, ROLE_DIM, " = longer + shorter ÷ streams");
    const int64_t parts_ns[] = {runs[OVERLAP_KERNEL].elapsed_ns, runs[OVERLAP_COPY].elapsed_ns};
    pen_put(&pen, ROLE_DIM, " = %s + %s ÷ streams",
            format_duration((double)MAX(parts_ns[0], parts_ns[1])).text,
            format_duration((double)MIN(parts_ns[0], parts_ns[1])).text);

    int64_t span_ns = 1;
    for (int row = 0; row < OVERLAP_ROW_COUNT; row++)
        span_ns = MAX(span_ns, MAX(runs[row].elapsed_ns, runs[row].expected_ns));
    const int rows = MAX(body.height / OVERLAP_ROW_COUNT, 1);
    rect_take_top(&body, (body.height - rows * OVERLAP_ROW_COUNT + 1) / 2);
    for (int row = 0; row < OVERLAP_ROW_COUNT; row++)
        draw_run(canvas, rect_take_top(&body, rows), &runs[row], span_ns);
    return 0;
}

const struct view overlap_view = {
    .title = "Overlap",
    .draw = draw,
    .guide = "Each row is a timeline of the same work: one kernel and one copy. Split over several "
             "streams, one piece is copied while the next is computed. The upright line is the "
             "time to expect: the longer of the two, plus the shorter divided by the streams.",
    .hints = {{"m", "change memory"}, {"[ ]", "kernel's length", "]"}},
    .experiment = EXPERIMENT_OVERLAP,
    .settings_keys = "ms]l",
    .needs_gpu = true,
    .has_panels = true,
};
