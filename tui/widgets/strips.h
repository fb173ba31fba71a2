/* The series that are not rates, each as a low strip under a GPU's graphs. */
#pragma once

#include "tui/app/app.h"

/* The first `room` of the series that this GPU has had a value for, as a set. */
uint64_t strips_choose(const struct gpu_model *gpu, int room);
/* `graphs` gives the columns of the rates' graphs, so that all share one time axis. */
void strips_draw(struct canvas *canvas, const struct app *app, struct rect area, struct rect graphs,
                 int gpu, uint64_t chosen);
