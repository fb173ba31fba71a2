/* One direction of one GPU against time. */
#pragma once

#include "tui/app/app.h"

/* Where the graph goes within a panel's lanes; the same for each of them. */
struct rect lane_graph_area(const struct app *app, struct rect lane_area, int lane_rows);
void lane_draw(struct canvas *canvas, const struct app *app, struct rect area, int lane_rows,
               int gpu, enum direction lane);
/* The graph alone, in any height. */
void lane_draw_spark(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                     enum direction lane);
/* What a lane reads now, or under the cursor. */
double lane_shown_gb_per_s(const struct app *app, int gpu, enum direction lane);
