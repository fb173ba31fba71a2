#include "tui/widgets/step_diagram.h"

#include "tui/widgets/plot.h"

#include <math.h>
#include <string.h>

enum { TITLE_COLUMNS = 9, TICK_MIN_COLUMNS = 16, CUT_MIN_COLUMNS = 12 };

struct diagram {
    struct canvas *canvas;
    const struct trace *trace;
    const struct traced_phase *phase;
    double first_ns, column_ns;
    int left, columns;
    int32_t chosen_place;
};

/* How much of a column a track fills, and the piece that has the most of it. */
struct filling {
    double share;
    const struct step_piece *piece;
};

static struct filling filling_of(const struct diagram *diagram, enum track track, int column)
{
    const double from_ns = diagram->first_ns + column * diagram->column_ns;
    struct filling filling = {0};
    double most = 0;
    for (int i = 0; i < diagram->phase->step->counts[track]; i++) {
        const struct step_piece *piece = &diagram->phase->step->pieces[track][i];
        const double inside_ns =
            fmin(from_ns + diagram->column_ns, (double)(piece->start_ns + piece->length_ns)) -
            fmax(from_ns, (double)piece->start_ns);
        const double share = inside_ns / diagram->column_ns * (double)piece->filled_ns /
                             (double)MAX(piece->length_ns, 1);
        filling.share += fmax(share, 0);
        filling.piece = share > most ? piece : filling.piece;
        most = fmax(most, share);
    }
    return filling;
}

/* A column is as high as the share of its time in which the track was at work. */
static void draw_bars(const struct diagram *diagram, enum track track, int y, int rows)
{
    static const uint32_t blocks[] = {U'▁', U'▂', U'▃', U'▄', U'▅', U'▆', U'▇', U'█'};
    static const enum ramp ramps[TRACK_COUNT] = {
        [TRACK_H2D] = RAMP_H2D, [TRACK_KERNELS] = RAMP_D2D, [TRACK_D2H] = RAMP_D2H};
    for (int column = 0; column < diagram->columns; column++) {
        const struct filling filling = filling_of(diagram, track, column);
        const int eighths = (int)lround(8 * rows * fmin(filling.share, 1));
        for (int row = 0; row < rows; row++) {
            const int own = MIN(eighths - 8 * row, 8);
            const int at_y = y + rows - 1 - row;
            const int style = (int)role_of(ramps[track], 0.95 - 0.12 * (rows - 1 - row));
            if (own > 0)
                canvas_put(diagram->canvas, diagram->left + column, at_y, blocks[own - 1], style);
            else if (track == TRACK_KERNELS)
                canvas_put(diagram->canvas, diagram->left + column, at_y, U'░', ROLE_BAD);
            else if (filling.piece && !eighths)
                canvas_put(diagram->canvas, diagram->left + column, at_y, U'│', style);
        }
    }
}

/* What a line does, without what it assigns to. */
static const char *gist_of(const struct place *place)
{
    const char *source = place->stack[MAX(place->depth, 1) - 1].source;
    const char *assigned = strstr(source, " = ");
    return assigned && assigned < source + strcspn(source, "(") ? assigned + strlen(" = ") : source;
}

/* Writes a text, or its start, or a shorter one. */
static void label_run(struct pen *pen, int style, const char *text, const char *shorter,
                      bool may_cut)
{
    if (pen_put(pen, style, "%s", text[0] ? text : shorter) ||
        ((!may_cut || pen_room(pen) < CUT_MIN_COLUMNS) && pen_put(pen, style, "%s", shorter)))
        return;
    const char *end = text;
    for (int left = pen_room(pen) - 1; left > 0 && *end; left--)
        text_next(&end);
    if (pen_room(pen) >= 6 && text[0])
        pen_put(pen, style, "%.*s…", (int)(end - text), text);
}

static void draw_run(const struct diagram *diagram, enum track track,
                     const struct step_piece *piece, struct pen pen, int rows)
{
    const struct place *place = trace_place(diagram->trace, piece->place);
    const bool is_call = piece->cause == IDLE_CALL;
    struct pen line = pen;
    line.y += track == TRACK_CPU ? rows - 1 : 0;
    pen.y += track == TRACK_CPU ? 0 : rows - 1;
    pen.end -= rows > 1;
    if (track == TRACK_IDLE) {
        label_run(&pen, ROLE_BAD + BOLD, idle_name(diagram->trace, diagram->phase, piece).text,
                  piece->place ? place->name : "", false);
    } else {
        const int style = is_call ? ROLE_TITLE : ROLE_TEXT;
        label_run(&pen, style + (piece->place == diagram->chosen_place ? BOLD : 0), gist_of(place),
                  piece->place ? place->name : "", true);
    }
    line.x = rows > 1 ? line.x : pen.x;
    const bool is_solid = is_call || track == TRACK_IDLE;
    const int role = track == TRACK_IDLE ? ROLE_BAD : is_call ? ROLE_TITLE : ROLE_DIM;
    if (!is_solid && rows > 1 && line.x < line.end)
        canvas_put(line.canvas, line.x++, line.y, U'├', role);
    for (; line.x < line.end; line.x++)
        canvas_put(line.canvas, line.x, line.y, is_solid ? U'━' : U'·', role);
}

/* Neighbouring columns of one line and one cause are a run, and get one label. */
static void draw_runs(const struct diagram *diagram, enum track track, int y, int rows)
{
    const struct step_piece *run = NULL;
    for (int column = 0, first = 0; column <= diagram->columns; column++) {
        const struct filling filling =
            column < diagram->columns ? filling_of(diagram, track, column) : (struct filling){0};
        const struct step_piece *piece = filling.share >= 0.4 ? filling.piece : NULL;
        if (run && piece && run->place == piece->place && run->cause == piece->cause)
            continue;
        if (run)
            draw_run(
                diagram, track, run,
                (struct pen){diagram->canvas, diagram->left + first, y, diagram->left + column},
                rows);
        run = piece;
        first = column;
    }
}

static void draw_times(const struct diagram *diagram, int y)
{
    const double tick_ns = plot_round_up(TICK_MIN_COLUMNS * diagram->column_ns);
    for (int64_t tick = llround(ceil(diagram->first_ns / tick_ns));; tick++) {
        const int column = (int)(((double)tick * tick_ns - diagram->first_ns) / diagram->column_ns);
        struct pen pen = {diagram->canvas, diagram->left + column - 1, y,
                          diagram->left + diagram->columns};
        if (!pen_put(&pen, ROLE_AXIS, " %s ",
                     tick ? format_duration((double)tick * tick_ns).text : "0"))
            return;
    }
}

static void draw_cursor(const struct diagram *diagram, struct rect inside, int column,
                        struct pen *pen)
{
    for (int y = inside.y; y < inside.y + inside.height; y++) {
        const struct cell *cell = canvas_at(diagram->canvas, diagram->left + column, y);
        if (cell && !cell->is_text)
            canvas_put(diagram->canvas, diagram->left + column, y, U'┃', ROLE_FOCUS + BOLD);
    }
    pen_put(pen, ROLE_FOCUS + BOLD, " At %s: ",
            format_duration(diagram->first_ns + (column + 0.5) * diagram->column_ns).text);
    const struct filling idle = filling_of(diagram, TRACK_IDLE, column);
    const struct step_piece *cpu = filling_of(diagram, TRACK_CPU, column).piece;
    if (idle.share >= 0.5)
        pen_put(pen, ROLE_BAD, "%s %s, %s ",
                trace_rival(diagram->trace, diagram->phase) ? "off GPU" : "idle",
                format_duration((double)idle.piece->filled_ns).text,
                idle_name(diagram->trace, diagram->phase, idle.piece).text);
    else
        pen_put(pen, ROLE_TEXT, "kernels run ");
    if (cpu)
        pen_put(pen, ROLE_DIM, "· the CPU is %s %s ", cpu->cause == IDLE_CALL ? "in CUDA at" : "at",
                place_name(diagram->trace, cpu->place).text);
}

static void draw_title(struct pen *pen, const struct trace *trace, const struct traced_phase *phase)
{
    const struct step *step = phase->step;
    double idle_ns = 0;
    for (int i = 0; i < step->counts[TRACK_IDLE]; i++)
        idle_ns += (double)step->pieces[TRACK_IDLE][i].filled_ns;
    pen_put(pen, ROLE_TITLE + BOLD, " One step, %s ",
            format_duration((double)step->elapsed_ns).text);
    pen->x++;
    const struct label share = format_share(fmin(idle_ns / (double)step->elapsed_ns, 1));
    const struct process *rival = trace_rival(trace, phase);
    if (rival)
        pen_put(pen, ROLE_TEXT, " off the GPU for %s of it; %s uses it too ", share.text,
                process_name(rival).text);
    else
        pen_put(pen, ROLE_TEXT, " the GPU is idle for %s of it ", share.text);
    /* Only a step with records can be drawn, while all other figures leave their cost out. */
    if (phase->phase.slowed_ns <= step->elapsed_ns / 50)
        return;
    pen->x++;
    pen_put(pen, ROLE_DIM, " tracing adds %s ",
            format_duration((double)phase->phase.slowed_ns).text);
}

void step_diagram_draw(struct canvas *canvas, const struct app *app, struct rect area,
                       const struct traced_phase *phase, int32_t chosen_place)
{
    /* The tracks get their further rows in this order. */
    static const enum track growing[STEP_MAX_ROWS - STEP_MIN_ROWS] = {
        TRACK_KERNELS, TRACK_CPU, TRACK_IDLE,    TRACK_H2D,
        TRACK_KERNELS, TRACK_D2H, TRACK_KERNELS, TRACK_H2D};
    static const enum track order[] = {TRACK_CPU, TRACK_H2D, TRACK_D2H, TRACK_KERNELS, TRACK_IDLE};
    const struct rect inside = rect_inset(canvas_box(canvas, area, ROLE_BORDER), 1, 0);
    const double step_ns = (double)phase->step->elapsed_ns;
    const double shown_ns = step_ns / (1 << app->step_zoom);
    const double cursor_ns = step_ns * (app->step_cursor - 0.5) / STEP_CURSOR_STOPS;
    const int columns = inside.width - TITLE_COLUMNS;
    if (columns < 1 || inside.height < TRACK_COUNT)
        return;
    const struct diagram diagram = {canvas,
                                    app->feed.model.trace,
                                    phase,
                                    CLAMP(cursor_ns - shown_ns / 2, 0, step_ns - shown_ns),
                                    shown_ns / columns,
                                    inside.x + TITLE_COLUMNS,
                                    columns,
                                    chosen_place};
    int rows[TRACK_COUNT] = {1, 1, 1, 1, 1};
    for (size_t i = 0; i < MIN((size_t)(inside.height - TRACK_COUNT), COUNT_OF(growing)); i++)
        rows[growing[i]]++;
    for (int i = 0, y = 0; i < TRACK_COUNT; y += rows[order[i++]]) {
        const enum track track = order[i];
        struct pen pen = pen_at(canvas, inside, y + (track == TRACK_IDLE ? 0 : rows[track] - 1));
        pen_put(&pen, track == TRACK_IDLE ? ROLE_BAD : ROLE_DIM, "%s",
                track_title(diagram.trace, phase, track));
        (track == TRACK_CPU || track == TRACK_IDLE ? draw_runs : draw_bars)(
            &diagram, track, inside.y + y, rows[track]);
    }
    struct pen pen = pen_on_border(canvas, area, 0);
    if (app->step_zoom)
        pen_put_right(&pen, ROLE_DIM, " ×%d ", 1 << app->step_zoom);
    if (app->step_cursor)
        draw_cursor(
            &diagram, inside,
            CLAMP((int)((cursor_ns - diagram.first_ns) / diagram.column_ns), 0, columns - 1), &pen);
    else
        draw_title(&pen, diagram.trace, phase);
    draw_times(&diagram, area.y + area.height - 1);
}
