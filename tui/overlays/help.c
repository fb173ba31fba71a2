/* The keys, from the table of actions. */
#include "tui/draw/layout.h"
#include "tui/keys/actions.h"
#include "tui/overlays/overlay.h"

int overlay_draw_help(struct canvas *canvas, const struct app *app, struct rect body)
{
    enum { ENTRY_COLUMNS = 38 };
    const int columns = body.width >= 2 * ENTRY_COLUMNS + 4 ? 2 : 1;
    const int rows = ((int)action_count + columns - 1) / columns;
    struct sheet sheet = overlay_open(canvas, app, body, columns * (ENTRY_COLUMNS + 4) + 4,
                                      rows + 4 - columns, "Keys");
    int key_columns[2] = {0};
    for (int i = 0; i < (int)action_count; i++)
        key_columns[i / rows] =
            MAX(key_columns[i / rows], text_length(action_keys(&actions[i]).text) + 2);
    for (int row = 0; row < rows; row++) {
        const struct pen line = sheet_line(&sheet);
        for (int i = row; i < (int)action_count; i += rows) {
            const struct rect cell = layout_column(sheet.inside, i / rows, columns);
            struct pen pen = {line.canvas, cell.x, line.y, cell.x + cell.width};
            pen_put(&pen, ROLE_KEY + BOLD, "%-*s", key_columns[i / rows],
                    action_keys(&actions[i]).text);
            pen_prose(&pen, ROLE_TEXT, actions[i].help);
        }
    }
    sheet_line(&sheet);
    sheet_paragraph(&sheet, 0, "", ROLE_DIM,
                    "A capital letter cycles backwards. Click a tab, setting, GPU or graph.");
    return sheet_close(&sheet);
}
