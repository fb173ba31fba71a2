/* Sheets that open over a view. Each way of drawing returns how far it could be scrolled. */
#pragma once

#include "tui/app/app.h"
#include "tui/widgets/sheet.h"

int overlay_draw(struct canvas *canvas, const struct app *app, struct rect body);

int overlay_draw_help(struct canvas *canvas, const struct app *app, struct rect body);
int overlay_draw_details(struct canvas *canvas, const struct app *app, struct rect body);
int overlay_draw_command(struct canvas *canvas, const struct app *app, struct rect body);
/* The view stands back behind it, or is hidden if only scraps of it would show. */
struct sheet overlay_open(struct canvas *canvas, const struct app *app, struct rect body, int width,
                          int lines, const char *title);
