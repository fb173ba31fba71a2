/* The two rows above every view: the tabs, and the settings with the badges. */
#pragma once

#include "tui/app/app.h"

void top_rows_draw(struct canvas *canvas, const struct app *app, struct rect area);
