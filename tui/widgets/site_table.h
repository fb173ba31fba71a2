/* A box with a traced program's call sites, the worst first. */
#pragma once

#include "tui/app/app.h"

void site_table_draw(struct canvas *canvas, const struct app *app, struct rect area,
                     const struct trace_summary *summary);
