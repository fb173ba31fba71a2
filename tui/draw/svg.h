/* A frame as a picture. */
#pragma once

#include "tui/draw/canvas.h"

/* Graphs, bars and frames become shapes, which join up whatever fonts the viewer has. Where the
 * theme keeps the terminal's own colours, the picture gets those of a dark terminal. */
void svg_write(const struct canvas *canvas, const struct theme *theme, FILE *file);
