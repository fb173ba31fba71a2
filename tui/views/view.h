/* A view draws one experiment. Adding one is a file here and a row in views.c. */
#pragma once

#include "tui/app/app.h"
#include "tui/draw/canvas.h"

struct view {
    const char *title;
    /* Returns how far it could be scrolled. The model is ready and, if `needs_gpu`, has one. */
    int (*draw)(struct canvas *canvas, const struct app *app, struct rect body);
    bool needs_gpu;
    const char *settings_keys; /* the keys of the settings that bear on it */
    const char *about;         /* for the status line */
    bool has_panels;           /* in which a GPU's failure shows */
};
extern const struct view views[EXPERIMENT_COUNT];

int live_draw(struct canvas *canvas, const struct app *app, struct rect body);
int sizes_draw(struct canvas *canvas, const struct app *app, struct rect body);
int latency_draw(struct canvas *canvas, const struct app *app, struct rect body);
int overlap_draw(struct canvas *canvas, const struct app *app, struct rect body);
int host_draw(struct canvas *canvas, const struct app *app, struct rect body);
int peers_draw(struct canvas *canvas, const struct app *app, struct rect body);
int doctor_draw(struct canvas *canvas, const struct app *app, struct rect body);
