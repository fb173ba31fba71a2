/* A traced program's copies against time, for one GPU. */
#pragma once

#include "tui/app/app.h"

void trace_rates_draw(struct canvas *canvas, const struct app *app, struct rect area);
