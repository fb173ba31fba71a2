/* Draws frames in 24-bit colour. ncurses can do that only with a terminfo entry that few systems
 * have, so this writes the escape sequences itself, for the cells that have changed. */
#pragma once

#include "tui/draw/canvas.h"

/* Zeroed memory is a painter that knows nothing of what the terminal shows. */
struct painter {
    struct cell *shown;
    int width, height;
    bool is_colourless;
};

/* Frees its memory. The next frame is drawn whole. */
void painter_forget(struct painter *painter);
void painter_show(struct painter *painter, const struct canvas *canvas, const struct theme *theme,
                  enum charset charset, FILE *terminal);
