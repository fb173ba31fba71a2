/* The time axis that live graphs share. */
#pragma once

#include "tui/app/app.h"

/* The span of time that a graph shows. Each dot covers `dot_ns` and starts at a multiple of it, so
 * that the graph keeps its shape as it scrolls. */
struct window {
    int64_t first_ns, dot_ns;
    int columns;
};

struct window window_for(const struct app *app, int columns);
/* The column for a time: -1 if it is before the window, and `columns` if it is after. */
int window_column(const struct window *window, int64_t time_ns);

/* Each takes a row as wide as the graphs. */
void timeline_draw_markers(struct canvas *canvas, const struct app *app, struct rect row, int gpu);
void timeline_draw_times(struct canvas *canvas, const struct app *app, struct rect row);
