/* A box with the last lines that a traced program has printed. */
#pragma once

#include "tui/app/config.h"
#include "tui/draw/pen.h"

void output_tail_draw(struct canvas *canvas, struct rect area,
                      const struct program_terminal *terminal);
