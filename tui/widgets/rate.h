/* One direction of one GPU in Live: its heading, its graph and its large number. */
#pragma once

#include "tui/app/app.h"

/* The part of `area` that the graphs take, without the axis and the large number. Its columns are
 * the same for every direction in a panel. */
struct rect rate_graph_area(const struct app *app, struct rect area, int rows);
void rate_draw(struct canvas *canvas, const struct app *app, struct rect area, int rows, int gpu,
               enum direction direction);
