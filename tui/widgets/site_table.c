#include "tui/widgets/site_table.h"

#include "tui/widgets/sheet.h"

#include <inttypes.h>

enum column { GAIN, IDLE, RATE, COUNT, SIZE, MEMORY, KIND, COLUMN_COUNT };
enum { NAME_MIN_COLUMNS = 12, NAME_MAX_COLUMNS = 28, LINE_MIN_COLUMNS = 12, TERM_COLUMNS = 11 };
#define WORTH_MENDING 0.05

/* From the right. A column is shown from a width of the table on. */
static const struct {
    int width, shown_from;
} columns[COLUMN_COUNT] = {
    [GAIN] = {6, 0},   [IDLE] = {10, 0},    [RATE] = {7, 100}, [COUNT] = {8, 108},
    [SIZE] = {10, 52}, [MEMORY] = {10, 42}, [KIND] = {6, 0}};

static void draw_cells(struct pen *pen, const char *const *texts, const int *styles)
{
    const int width = pen_room(pen);
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (width >= columns[column].shown_from &&
            pen_room(pen) >= columns[column].width + NAME_MIN_COLUMNS / 2)
            pen_put_right(pen, styles[column], "%*s%s",
                          MAX(columns[column].width - text_length(texts[column]), 1), "",
                          texts[column]);
}

static void draw_name_and_line(struct pen *pen, int name_columns, int style, const char *name,
                               int line_style, const char *line)
{
    const int line_x = pen->x + name_columns + 2;
    pen_prose(pen, style, name);
    pen->x = MAX(pen->x + 1, line_x);
    if (pen_room(pen) >= LINE_MIN_COLUMNS)
        pen_prose(pen, line_style, line);
}

static void draw_row(struct pen *pen, const struct app *app, const struct site_row *row,
                     bool is_chosen, bool is_in_view, int name_columns)
{
    const struct site_cells cells = site_row_cells(&app->feed.model, row, app->unit);
    const bool is_bad = is_in_view && row->gain >= WORTH_MENDING && cells.gain.text[0];
    const int plain = is_in_view ? ROLE_TEXT : ROLE_DIM;
    const int kind_style = is_in_view && cells.key->kind == CALL_COPY
                               ? (int)role_of(ramp_of(cells.key->direction), 1)
                               : plain;
    pen_put(pen, ROLE_KEY + BOLD, is_chosen ? "▶ " : "  ");
    draw_cells(pen,
               (const char *[]){cells.gain.text, row->phase ? cells.idle.text : cells.blocked.text,
                                cells.rate.text, cells.count.text, cells.size.text, cells.memory,
                                cells.kind},
               (int[]){is_bad ? ROLE_BAD + BOLD : plain, is_bad ? ROLE_BAD : plain, plain, plain,
                       plain, plain, kind_style});
    draw_name_and_line(pen, name_columns, is_bad || is_chosen ? ROLE_TITLE + BOLD : plain,
                       cells.name.text, plain, cells.line);
}

/* The first row of each phase comes after a heading. */
static bool starts_phase(const struct site_rows *rows, size_t index)
{
    return index == 0 || rows->items[index].phase != rows->items[index - 1].phase;
}

static void draw_heading(struct pen *pen, const struct app *app,
                         const struct trace_summary *summary, const struct traced_phase *phase)
{
    const char *idle = phase ? track_title(app->feed.model.trace, phase, TRACK_IDLE) : "blocked";
    draw_cells(pen,
               (const char *[]){phase && phase->phase.step_ns ? "gain" : "", idle,
                                label("%s/s", NAME_OF(rate_units, app->unit)).text, "count", "size",
                                "memory", "what"},
               (int[]){ROLE_DIM, ROLE_DIM, ROLE_DIM, ROLE_DIM, ROLE_DIM, ROLE_DIM, ROLE_DIM});
    struct label title = label("in the whole run");
    if (phase)
        title = label("in %s%s", phase->phase.step_ns ? "a step of " : "",
                      phase_name(app->feed.model.trace, summary, phase).text);
    if (phase && phase->gpu >= 0 && bit_count(app->feed.model.gpu_set) > 1)
        text_append(title.text, sizeof title.text, ", GPU %d", phase->gpu);
    pen_prose(pen, ROLE_DIM, title.text);
}

void site_table_draw(struct canvas *canvas, const struct app *app, struct rect area,
                     const struct trace_summary *summary, const struct site_rows *rows,
                     size_t chosen)
{
    const struct rect inside = rect_inset(canvas_box(canvas, area, ROLE_BORDER), 1, 0);
    struct pen pen = pen_on_border(canvas, area, 0);
    pen_put(&pen, ROLE_TITLE + BOLD, " Sites ");
    size_t first = MIN(chosen, rows->count);
    for (int used = 2; first > 0 && (used += 1 + starts_phase(rows, first)) <= inside.height;)
        first--;
    int name_columns = NAME_MIN_COLUMNS;
    for (size_t i = first; i < MIN(rows->count, first + (size_t)MAX(inside.height, 0)); i++)
        name_columns = CLAMP(
            text_length(site_row_cells(&app->feed.model, &rows->items[i], app->unit).name.text),
            name_columns, NAME_MAX_COLUMNS);
    size_t index = first;
    for (int y = 0; index < rows->count; index++) {
        const struct site_row *row = &rows->items[index];
        const bool has_heading = index == first || starts_phase(rows, index);
        if (y + has_heading >= inside.height)
            break;
        if (has_heading) {
            pen = pen_at(canvas, inside, y++);
            draw_heading(&pen, app, summary, row->phase);
        }
        pen = pen_at(canvas, inside, y++);
        draw_row(&pen, app, row, index == chosen, row->phase == rows->items[chosen].phase,
                 name_columns);
    }
    pen = pen_on_border(canvas, area, area.height - 1);
    if (index < rows->count)
        pen_put_right(&pen, ROLE_DIM, " %zu more ", rows->count - index);
}

static void write_idle(struct sheet *sheet, const struct trace *trace, const struct site_row *row)
{
    static const char *const words[IDLE_CAUSE_COUNT] = {
        "during its calls and copies", "while the CPU prepares or frees their data",
        "after it has waited", "while the CPU is at this line",
        "while it waits for another thread or process"};
    struct sentence text = {""};
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        const double share = phase_share(row->phase, row->share->idle_ns[cause]);
        if (share >= 0.0005)
            text_join(text.text, sizeof text.text, ", and ",
                      label("%.1f%% of the time %s", 100 * share, words[cause]).text);
    }
    sheet_paragraph(sheet, TERM_COLUMNS, track_title(trace, row->phase, TRACK_IDLE), ROLE_TEXT,
                    text.text[0] ? text.text : "hardly ever because of it");
}

int site_details_draw(struct canvas *canvas, const struct app *app, struct rect area,
                      const struct trace_summary *summary, const struct site_row *row)
{
    const struct model *model = &app->feed.model;
    const struct site_cells cells = site_row_cells(model, row, app->unit);
    struct sheet sheet = sheet_open(canvas, area, cells.name.text, app->scroll);
    for (int i = cells.place->depth; i-- > 0;) {
        sheet_paragraph(&sheet, TERM_COLUMNS, i == cells.place->depth - 1 ? "stack" : "",
                        ROLE_TITLE, cells.place->stack[i].text);
        sheet_paragraph(&sheet, TERM_COLUMNS + 4, "", ROLE_KEY, cells.place->stack[i].source);
    }
    if (row->site) {
        const struct call_sums *sums = &row->site->sums;
        const struct sentence text = sentence(
            "%" PRIu64
            " calls%s%s in the whole run, which blocked for %s and waited for other work for %s",
            sums->count, sums->bytes ? " of " : "", sums->bytes ? site_sizes(row->site).text : "",
            format_duration((double)sums->blocked_ns).text,
            format_duration((double)sums->waited_ns).text);
        sheet_paragraph(&sheet, TERM_COLUMNS, "calls", ROLE_TEXT, text.text);
    }
    if (row->phase) {
        sheet_paragraph(&sheet, TERM_COLUMNS, "phase", ROLE_TEXT,
                        phase_name(model->trace, summary, row->phase).text);
        write_idle(&sheet, model->trace, row);
    }
    for (int flaw = 0; row->phase && cells.gain.text[0] && flaw < FLAW_COUNT; flaw++)
        if (flaw_gain(model, row->phase, row->share, (enum flaw)flaw) >= row->gain / 4)
            sheet_paragraph(&sheet, TERM_COLUMNS, "next step", ROLE_TITLE,
                            flaw_advice(model, row->phase, row->share, (enum flaw)flaw).text);
    return sheet_close(&sheet);
}
