/* A box with the latest markers and shifts, up to the cursor if there is one. */
#pragma once

#include "tui/app/app.h"

enum { EVENT_LOG_MAX_ROWS = 8 };

void event_log_draw(struct canvas *canvas, const struct app *app, struct rect area);
