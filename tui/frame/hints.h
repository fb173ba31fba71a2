/* The keys that are worth pressing next, for a status line with no news. */
#pragma once

#include "tui/app/app.h"

void hints_draw(struct pen pen, const struct app *app);
