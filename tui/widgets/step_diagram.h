/* One typical step of a traced program: what the CPU, the link and the GPU did, side by side. */
#pragma once

#include "engine/model/trace_summary.h"
#include "tui/app/app.h"

enum { STEP_ZOOMS = 5, STEP_CURSOR_STOPS = 64 << (STEP_ZOOMS - 1) };
enum { STEP_MIN_ROWS = 7, STEP_MAX_ROWS = 15 };

/* The phase must have a step. Pieces at `chosen_place` stand out. */
void step_diagram_draw(struct canvas *canvas, const struct app *app, struct rect area,
                       const struct traced_phase *phase, int32_t chosen_place);
