#include "tui/widgets/sections.h"

#include "tui/draw/layout.h"
#include "tui/widgets/gauge.h"

#include <math.h>

enum { BAR_MAX_ROWS = 4, BAR_MIN_COLUMNS = 60, SIDE_BY_SIDE_COLUMNS = 140 };

/* The rows that a section needs, including its frame. */
static int rows_needed(const struct section *section, const struct app *app, int width,
                       int bar_rows)
{
    struct page page = {{.inside.width = width - 4}, bar_rows};
    section->write(&page, app);
    return page.sheet.lines + 2;
}

static int draw_framed(struct canvas *canvas, const struct app *app, struct rect area,
                       const struct section *section, int bar_rows)
{
    struct page page = {sheet_open(canvas, area, section->title, app->scroll), bar_rows};
    section->write(&page, app);
    return sheet_close(&page.sheet);
}

static int draw_half(struct canvas *canvas, const struct app *app, struct rect area,
                     const struct section *section)
{
    int bar_rows = BAR_MAX_ROWS;
    while (bar_rows > 0 && rows_needed(section, app, area.width, bar_rows) > area.height)
        bar_rows--;
    return draw_framed(canvas, app, area, section, bar_rows);
}

/* Stacks the two sections, with the thickest bars that fit. If none fit, they go side by side on a
 * wide screen, and otherwise into one scrolling sheet. */
int sections_draw(struct canvas *canvas, const struct app *app, struct rect body,
                  const struct section sections[static 2])
{
    for (int bar_rows = BAR_MAX_ROWS; bar_rows >= 0; bar_rows--) {
        const int first = rows_needed(&sections[0], app, body.width, bar_rows);
        const int spare =
            body.height - first - rows_needed(&sections[1], app, body.width, bar_rows);
        if (spare >= 0) {
            draw_framed(canvas, app, rect_take_top(&body, first + spare / 2), &sections[0],
                        bar_rows);
            return draw_framed(canvas, app, body, &sections[1], bar_rows);
        }
    }
    if (body.width >= SIDE_BY_SIDE_COLUMNS) {
        const int left = draw_half(canvas, app, layout_column(body, 0, 2), &sections[0]);
        const int right = draw_half(canvas, app, layout_column(body, 1, 2), &sections[1]);
        return MAX(left, right);
    }
    struct page page = {sheet_open(canvas, body, sections[0].title, app->scroll), 0};
    sections[0].write(&page, app);
    sheet_line(&page.sheet);
    sheet_paragraph(&page.sheet, 0, "", ROLE_TITLE + BOLD, sections[1].title);
    sections[1].write(&page, app);
    return sheet_close(&page.sheet);
}

void page_bar(struct page *page, const struct app *app, const char *name, const char *detail,
              double gb_per_s, struct bar_axis axis, enum ramp ramp)
{
    const bool wide = page->sheet.inside.width >= BAR_MIN_COLUMNS;
    const int rows = wide ? MAX(page->bar_rows, 1) : 1;
    struct pen lines[BAR_MAX_ROWS];
    for (int row = 0; row < rows; row++)
        lines[row] = sheet_line(&page->sheet);
    struct pen pen = lines[rows / 2];
    pen_put(&pen, ROLE_TEXT, "%-*s", wide ? 20 : 0, name);
    pen_put(&pen, (int)role_of(ramp, 1), " %-*s ", wide ? 6 : 0, detail);
    const struct label rate = isnan(gb_per_s) ? label("…") : format_rate(gb_per_s, app->unit);
    pen_put_right(&pen, ROLE_TITLE + BOLD, " %*s%s", 11 - text_length(rate.text), "", rate.text);
    /* The top row is short, to leave a gap below the bar above. */
    for (int row = 0; wide && row < rows; row++) {
        const struct pen bar = {lines[row].canvas, pen.x, lines[row].y, pen.end};
        bar_draw(bar, gb_per_s / axis.max, ramp, row ? U'█' : rows > 1 ? U'▄' : U'▆');
        bar_mark(bar, axis.line / axis.max, U'┊', ROLE_TITLE);
    }
}

bool page_failure(struct page *page, const struct app *app, int gpu)
{
    const struct status *status = &app->feed.model.gpus[gpu]->status;
    if (status->state == GPU_FAILED)
        sheet_paragraph(&page->sheet, 7, label("GPU %d", gpu).text, ROLE_BAD,
                        text_sentence(status->fault.cause).text);
    return status->state == GPU_FAILED;
}

void page_space(struct page *page)
{
    if (page->bar_rows > 0)
        sheet_line(&page->sheet);
}
