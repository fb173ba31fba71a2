/* One direction of one GPU against time, and the axis that such graphs share. */
#pragma once

#include "tui/app.h"
#include "tui/widgets/plot.h"

/* The stretch of history on a graph. Dots lie on multiples of their length, so a scrolling graph
 * keeps its shape. */
struct window {
    int64_t first_ns, dot_ns;
    int columns;
};

struct window window_for(const struct app *app, int columns);
/* May lie outside the graph. */
int window_column(const struct window *window, int64_t time_ns);

/* Where the graph goes within a panel's lanes; the same for each of them. */
struct rect lane_graph_area(const struct app *app, struct rect lane_area, int lane_rows);
void lane_draw(struct canvas *canvas, const struct app *app, struct rect area, int lane_rows,
               int gpu, enum direction lane);
/* The graph alone, in any height. */
void lane_draw_spark(struct canvas *canvas, const struct app *app, struct rect area, int gpu,
                     enum direction lane);
/* What a lane reads now, or under the cursor. */
double lane_shown_gb_per_s(const struct app *app, int gpu, enum direction lane);

/* Each takes a row as wide as the graphs. */
void lane_draw_markers(struct canvas *canvas, const struct app *app, struct rect row, int gpu);
void lane_draw_times(struct canvas *canvas, const struct app *app, struct rect row);
