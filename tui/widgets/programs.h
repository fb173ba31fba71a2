/* A box with the other programs on a GPU, the busiest first. */
#pragma once

#include "tui/app/app.h"

enum { PROGRAMS_COLUMNS = 52 };

void programs_draw(struct canvas *canvas, const struct app *app, struct rect area, int index);
