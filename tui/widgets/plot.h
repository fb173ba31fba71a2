/* Graphs in braille, blocks or ASCII. A cell is two dots wide whatever the style. */
#pragma once

#include "engine/base/units.h"
#include "tui/draw/pen.h"

struct plot {
    struct canvas *canvas;
    struct rect area;
    enum graph_style style;
};

/* `heights` has two values for each column: from 0 to 1, or NAN for nothing. */
void plot_fill(const struct plot *plot, const double *heights, enum ramp ramp);
/* A dashed line across. With `over` it also crosses what is filled. */
void plot_level(const struct plot *plot, double height, enum role role, bool over);
/* A line down one column. With `over` it also crosses what is filled. */
void plot_upright(const struct plot *plot, int column, enum role role, bool over);
/* Coordinates run from 0 to 1, rightwards and upwards. */
void plot_line(const struct plot *plot, double x0, double y0, double x1, double y1, enum role role);

enum { AXIS_COLUMNS = 8 };
/* Labels a scale from 0 to `top` at the left of an area, and returns the rest. */
struct rect plot_axis(struct canvas *canvas, struct rect area, double top);
/* The next round number: 1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6 or 8, times a power of ten. */
double plot_round_up(double value);
