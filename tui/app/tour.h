/* The captioned tour. It only changes settings, as a user would. */
#pragma once

#include "tui/app/app.h"

enum { CAPTION_ROWS = 2 };

void tour_begin(struct app *app);
void tour_update(struct app *app);
/* Moves `delta` stops along the tour, and applies that stop's settings. */
void tour_move(struct app *app, int delta);
const char *tour_caption(const struct tour *tour);
int tour_length(void);
