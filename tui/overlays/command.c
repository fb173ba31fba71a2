/* The command lines for the present settings. */
#include "tui/app/command_line.h"
#include "tui/overlays/overlay.h"

int overlay_draw_command(struct canvas *canvas, const struct app *app, struct rect body)
{
    const struct command_line explorer = command_line_for(app, false);
    const struct command_line headless = command_line_for(app, true);
    const int width = MAX(text_length(explorer.text), text_length(headless.text)) + 4;
    struct sheet sheet = overlay_open(canvas, app, body, MAX(width, 40),
                                      width > body.width ? body.height : 5, "These settings");
    sheet_paragraph(&sheet, 0, "", ROLE_DIM, "In the explorer:");
    sheet_paragraph(&sheet, 0, "", ROLE_TITLE + BOLD, explorer.text);
    sheet_line(&sheet);
    sheet_paragraph(&sheet, 0, "", ROLE_DIM, "In a script:");
    sheet_paragraph(&sheet, 0, "", ROLE_TITLE + BOLD, headless.text);
    return sheet_close(&sheet);
}
