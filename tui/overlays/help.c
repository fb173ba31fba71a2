/* How to read the present view, and then the keys, from the table of actions. */
#include "tui/draw/layout.h"
#include "tui/keys/actions.h"
#include "tui/overlays/overlay.h"
#include "tui/views/view.h"

enum { COLUMN_WIDTH = 38, GAP_COLUMNS = 6 };

/* Writes the groups from `first` up to `end` in one column, from the sheet's present line. Returns
 * the line after them. A replay or a trace has no use for the keys that change what is measured. */
static int write_groups(struct sheet sheet, const struct app *app, struct rect column, int first,
                        int end)
{
    int key_columns = 0;
    FOR_EACH (const struct action, action, actions, action_count)
        if ((int)action->group >= first && (int)action->group < end)
            key_columns = MAX(key_columns, text_length(action_keys(action).text) + 1);
    sheet.inside.x = column.x;
    sheet.inside.width = column.width;
    for (int group = first; group < end; group++) {
        sheet_line(&sheet);
        sheet_paragraph(&sheet, 0, "", ROLE_TITLE + BOLD, key_group_titles[group]);
        FOR_EACH (const struct action, action, actions, action_count) {
            if ((int)action->group != group ||
                (action->measures && !feed_takes_requests(&app->feed)))
                continue;
            struct pen pen = sheet_line(&sheet);
            pen_put(&pen, ROLE_KEY + BOLD, "%-*s", key_columns, action_keys(action).text);
            pen_prose(&pen, ROLE_TEXT, action->help);
        }
    }
    return sheet.lines;
}

static void write_help(struct sheet *sheet, const struct app *app)
{
    const int columns = sheet->inside.width >= 2 * COLUMN_WIDTH ? 2 : 1;
    sheet_paragraph(sheet, 0, "", ROLE_TEXT, view_of(app)->guide);
    int end = 0;
    for (int i = 0; i < columns; i++) {
        const int lines =
            write_groups(*sheet, app, layout_column(sheet->inside, i, columns),
                         KEY_GROUP_COUNT * i / columns, KEY_GROUP_COUNT * (i + 1) / columns);
        end = MAX(end, lines);
    }
    sheet->lines = end + 1;
    sheet_text(sheet, ROLE_DIM,
               "A capital letter cycles backwards. Click a tab, setting, GPU or graph.");
}

int overlay_draw_help(struct canvas *canvas, const struct app *app, struct rect body)
{
    const int width = MIN(2 * (COLUMN_WIDTH + GAP_COLUMNS) + 4, body.width);
    struct sheet counted = {.inside.width = width - 4};
    write_help(&counted, app);
    struct sheet sheet = overlay_open(canvas, app, body, width, counted.lines,
                                      label("Keys, and how to read %s", view_of(app)->title).text);
    write_help(&sheet, app);
    return sheet_close(&sheet);
}
