/* Shows one value as a bar or in large digits. */
#pragma once

#include "tui/draw/pen.h"

/* A bar `columns` long, filled to a share of it. */
void gauge_bar(struct pen *pen, int columns, double share, enum ramp ramp);

enum { GAUGE_DIGIT_ROWS = 3 };
/* Digits three rows high. Returns their width; draws them only if there is a canvas. */
int gauge_digits(struct canvas *canvas, int x, int y, int style, const char *text);
/* A gauge whose part from `low` to `high` is marked as normal: a line beyond the fill, and green
 * within. */
void gauge_against_range(struct pen *pen, int columns, double share, double low, double high,
                         enum ramp ramp);

/* Fills a share of the pen's room, with the ramp along it, and does not move the pen. `glyph` is a
 * block, such as ▆ for a bar of one row, which leaves a gap above it. */
void bar_draw(struct pen pen, double share, enum ramp ramp, uint32_t glyph);
/* Draws a mark across a bar's row, at a share of the pen's room. */
void bar_mark(struct pen pen, double share, uint32_t glyph, enum role role);
