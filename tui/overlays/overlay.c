#include "tui/overlays/overlay.h"

/* Clears outwards from a cell to the end of its word, so that no part of a number is left showing.
 */
static void clear_word(struct canvas *canvas, int x, int y, int step)
{
    for (const struct cell *cell;
         (cell = canvas_at(canvas, x, y)) && cell->is_text && cell->character != ' '; x += step)
        canvas_clear(canvas, (struct rect){x, y, 1, 1});
}

struct sheet overlay_open(struct canvas *canvas, const struct app *app, struct rect body, int width,
                          int lines, const char *title)
{
    enum { SCRAP_COLUMNS = 6 };
    struct rect area = rect_inset(body, MAX((body.width - width) / 2, 0), 0);
    rect_take_top(&area, (body.height - lines - 2) / 2);
    area.height = MIN(area.height, lines + 2);
    for (int i = 0; i < body.width * body.height; i++) {
        struct cell *cell = canvas_at(canvas, body.x + i % body.width, body.y + i / body.width);
        cell->role = ROLE_BORDER;
        cell->bold = cell->reverse = false;
    }
    canvas_clear(canvas, area.x - body.x < SCRAP_COLUMNS
                             ? (struct rect){body.x, area.y, body.width, area.height}
                             : rect_inset(area, -1, 0));
    for (int y = area.y; y < area.y + area.height; y++) {
        clear_word(canvas, area.x - 2, y, -1);
        clear_word(canvas, area.x + area.width + 1, y, 1);
    }
    canvas_add_hit(canvas, (struct hit){body, "Escape", -1});
    return sheet_open(canvas, area, title, app->scroll);
}

/* The command lines for the present settings. */
static int overlay_draw_command(struct canvas *canvas, const struct app *app, struct rect body)
{
    char explorer[1024];
    char headless[1024];
    app->hooks->describe(app, false, explorer, sizeof explorer);
    app->hooks->describe(app, true, headless, sizeof headless);
    const int width = MAX(text_length(explorer), text_length(headless)) + 4;
    struct sheet sheet = overlay_open(canvas, app, body, MAX(width, 40),
                                      width > body.width ? body.height : 5, "These settings");
    sheet_text(&sheet, ROLE_DIM, "In the explorer:");
    sheet_paragraph(&sheet, 0, "", ROLE_TITLE + BOLD, explorer);
    sheet_line(&sheet);
    sheet_text(&sheet, ROLE_DIM, "In a script:");
    sheet_paragraph(&sheet, 0, "", ROLE_TITLE + BOLD, headless);
    return sheet_close(&sheet);
}

int overlay_draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    if (app->overlay == OVERLAY_HELP)
        return overlay_draw_help(canvas, app, body);
    if (app->overlay == OVERLAY_PICKER)
        return overlay_draw_picker(canvas, app, body);
    if (app->overlay == OVERLAY_COMMAND)
        return overlay_draw_command(canvas, app, body);
    return bit_has(app->feed.model.gpu_set, app->settings.gpu)
               ? overlay_draw_details(canvas, app, body)
               : 0;
}
