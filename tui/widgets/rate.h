/* One direction of one GPU in Live: its heading, its graph and its large number. */
#pragma once

#include "tui/app/app.h"

/* Where the graph goes within a panel's directions; the same for each of them. */
struct rect rate_graph_area(const struct app *app, struct rect area, int rows);
void rate_draw(struct canvas *canvas, const struct app *app, struct rect area, int rows, int gpu,
               enum direction direction);
