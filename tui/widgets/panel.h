/* A GPU's frame, and what all views write in it. */
#pragma once

#include "tui/app/app.h"

/* Draws a GPU's frame with what fits of its name, link and telemetry. Returns the inside. */
struct rect panel_open(struct canvas *canvas, const struct app *app, struct rect area, int index);
/* Explains a failed GPU inside its panel. False if it has not failed. */
bool panel_tell_failure(struct canvas *canvas, const struct app *app, struct rect inside, int gpu);
/* Draws the selected GPU's panel and shrinks `area` to its inside. If the GPU has failed, it shows
 * why and returns false. */
bool panel_open_selected(struct canvas *canvas, const struct app *app, struct rect *area);
/* Writes a view's answer in the top rows of `area`, and takes them. It always takes the same number
 * for one size of screen, so that what follows stands still. */
void panel_answer(struct canvas *canvas, struct rect *area, int style, const char *format, ...)
    PRINTF_LIKE(4);
/* Takes the top row of `area` and writes the direction's name there. Returns a pen for the rest of
 * that row. */
struct pen panel_direction_heading(struct canvas *canvas, struct rect *area,
                                   enum direction direction);
