/* A horizontal bar. */
#pragma once

#include "tui/draw/pen.h"

/* Fills a share of the pen's room, with the ramp along it, and does not move the pen. `glyph` is a
 * block, such as ▆ for a bar of one row, which leaves a gap above it. */
void bar_draw(struct pen pen, double share, enum ramp ramp, uint32_t glyph);
/* Draws a mark across a bar's row, at a share of the pen's room. */
void bar_mark(struct pen pen, double share, uint32_t glyph, enum role role);
