/* A box with the last lines that a traced program has printed. */
#pragma once

#include "tui/draw/pen.h"

void output_tail_draw(struct canvas *canvas, struct rect area, int fd);
