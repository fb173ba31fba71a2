/* The time axis that live graphs share. */
#pragma once

#include "tui/app/app.h"

/* The stretch of history on a graph. Dots lie on multiples of their length, so a scrolling graph
 * keeps its shape. */
struct window {
    int64_t first_ns, dot_ns;
    int columns;
};

struct window window_for(const struct app *app, int columns);
/* May lie outside the graph. */
int window_column(const struct window *window, int64_t time_ns);

/* Each takes a row as wide as the graphs. */
void timeline_draw_markers(struct canvas *canvas, const struct app *app, struct rect row, int gpu);
void timeline_draw_times(struct canvas *canvas, const struct app *app, struct rect row);
