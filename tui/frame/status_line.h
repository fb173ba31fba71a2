/* The last line: what the user most needs to be told. */
#pragma once

#include "tui/app/app.h"

/* Takes its row from the bottom of `body`, and more when it has more to say. */
void status_line_draw(struct canvas *canvas, const struct app *app, struct rect *body);
