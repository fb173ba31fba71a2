/* What surrounds every view: the tabs, the settings and the status line. */
#pragma once

#include "tui/app/app.h"

enum { MIN_COLUMNS = 40, MIN_ROWS = 12 };
void app_draw(struct app *app, struct canvas *canvas, int width, int height);
