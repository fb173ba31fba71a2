/* One series of one GPU against time. */
#pragma once

#include "tui/app/app.h"

/* A rate, with its axis, ceiling, markers, baseline and cursor. */
void graph_draw(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                enum series_id series);
/* The values alone, in any height. */
void graph_draw_spark(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                      enum series_id series);
/* What a series reads now, or under the cursor. */
double graph_value(const struct app *app, int gpu, enum series_id series);
