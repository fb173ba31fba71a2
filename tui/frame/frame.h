/* What surrounds every view: the tabs, the settings and the status line. */
#pragma once

#include "tui/app/app.h"

enum { MIN_COLUMNS = 40, MIN_ROWS = 12 };
void app_draw(struct app *app, struct canvas *canvas, int width, int height);

/* The two rows above every view: the tabs, and the settings with the badges. */
void top_rows_draw(struct canvas *canvas, const struct app *app, struct rect area);

/* The last line: what the user most needs to be told. It takes its row from the bottom of `body`,
 * and more when it has more to say. */
void status_line_draw(struct canvas *canvas, const struct app *app, struct rect *body);

/* The keys that are worth pressing next, for a status line with no news. */
void hints_draw(struct pen pen, const struct app *app);
