/* One sweep, as an oscilloscope shows it. The trace is up while copies run, and drops to zero for
 * each stall. */
#pragma once

#include "tui/app/app.h"

/* The part of a sweep that is shown. */
struct scope {
    const struct sweep *sweep;
    double from_us, span_us;
    double trigger_us; /* NAN if the sweep has no period to lock on to */
    double period_us;
    int first, count; /* the stalls in sight */
};

/* Starts the window just before the same point of a period each time, so that a periodic load
 * stands still. Without a period, it brings the longest stall into sight. */
struct scope scope_trigger(const struct sweep_log *log, double span_us);
/* The bottom row of `area` gets the stalls' lengths. `chosen` is the index of a stall, or -1. */
void scope_draw(struct canvas *canvas, const struct app *app, struct rect area,
                const struct scope *scope, int chosen);
/* A bracket as long as the period, from the trigger on. */
void scope_draw_period(struct canvas *canvas, struct rect row, const struct scope *scope);
void scope_draw_times(struct canvas *canvas, struct rect row, double span_us);
