/* Framed areas: a GPU's panel, and a sheet of lines that scrolls. */
#pragma once

#include "tui/app.h"
#include "tui/canvas.h"

/* Draws a GPU's frame with what fits of its name, link and telemetry. Returns the inside. */
struct rect panel_open(struct canvas *canvas, const struct app *app, struct rect area, int gpu);
/* Explains a failed GPU inside its panel. False if it has not failed. */
bool panel_tell_failure(struct canvas *canvas, const struct app *app, struct rect inside, int gpu);
/* The panel of the selected GPU. False if there is nothing to draw in it, and it has said why. */
bool panel_open_selected(struct canvas *canvas, const struct app *app, struct rect *area);
/* Starts a lane's heading with its direction. */
struct pen panel_lane_heading(struct canvas *canvas, struct rect *lane_area, enum direction lane);
/* A line or two in the middle of an area. */
void tell_in_middle(struct canvas *canvas, struct rect area, int style, const char *text);

struct sheet {
    struct canvas *canvas;
    struct rect frame, inside;
    int scroll, lines;
};

struct sheet sheet_open(struct canvas *canvas, struct rect area, const char *title, int scroll);
struct pen sheet_line(struct sheet *sheet);
/* Wrapped. `term`, which may be empty, stands in the first `indent` columns. */
void sheet_paragraph(struct sheet *sheet, int indent, const char *term, int style,
                     const char *text);
/* Says if there is more. Returns how far it could be scrolled. */
int sheet_close(const struct sheet *sheet);
