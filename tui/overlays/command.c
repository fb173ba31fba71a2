/* The command lines for the present settings. */
#include "tui/overlays/overlay.h"

int overlay_draw_command(struct canvas *canvas, const struct app *app, struct rect body)
{
    char explorer[1024];
    char headless[1024];
    app->hooks->describe(app, false, explorer, sizeof explorer);
    app->hooks->describe(app, true, headless, sizeof headless);
    const int width = MAX(text_length(explorer), text_length(headless)) + 4;
    struct sheet sheet = overlay_open(canvas, app, body, MAX(width, 40),
                                      width > body.width ? body.height : 5, "These settings");
    sheet_paragraph(&sheet, 0, "", ROLE_DIM, "In the explorer:");
    sheet_paragraph(&sheet, 0, "", ROLE_TITLE + BOLD, explorer);
    sheet_line(&sheet);
    sheet_paragraph(&sheet, 0, "", ROLE_DIM, "In a script:");
    sheet_paragraph(&sheet, 0, "", ROLE_TITLE + BOLD, headless);
    return sheet_close(&sheet);
}
