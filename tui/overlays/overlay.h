/* Sheets that open over a view. Each draw function returns how many lines it can be scrolled. */
#pragma once

#include "tui/app/app.h"
#include "tui/widgets/sheet.h"

int overlay_draw(struct canvas *canvas, const struct app *app, struct rect body);

int overlay_draw_help(struct canvas *canvas, const struct app *app, struct rect body);
int overlay_draw_details(struct canvas *canvas, const struct app *app, struct rect body);
int overlay_draw_picker(struct canvas *canvas, const struct app *app, struct rect body);
/* Opens a centred sheet. The view behind it is dimmed, or cleared if fewer than 6 of its columns
 * would show at each side. */
struct sheet overlay_open(struct canvas *canvas, const struct app *app, struct rect body, int width,
                          int lines, const char *title);
