/* A box with a traced program's sites, and one with all that is known of one of them. */
#pragma once

#include "engine/doctor/site_rows.h"
#include "tui/app/app.h"

void site_table_draw(struct canvas *canvas, const struct app *app, struct rect area,
                     const struct trace_summary *summary, const struct site_rows *rows,
                     size_t chosen);
/* Returns how far it could be scrolled. */
int site_details_draw(struct canvas *canvas, const struct app *app, struct rect area,
                      const struct trace_summary *summary, const struct site_row *row);
