/* Latency's slow copies on a time axis, coloured by what coincided with them. */
#pragma once

#include "tui/app/app.h"

/* The times go on the row below `area`, which is the panel's border. */
void slow_axis_draw(struct canvas *canvas, const struct app *app, struct rect area, int index);
