/* A view is one tab of the explorer. Adding one is a file here and a row in VIEWS. */
#pragma once

#include "tui/app/app.h"

/* In the order of their tabs and keys, with Trace last. Each file defines its NAME_view. */
#define VIEWS(X) \
    X(live)      \
    X(sizes)     \
    X(latency)   \
    X(overlap)   \
    X(host)      \
    X(peers)     \
    X(doctor)    \
    X(stalls)    \
    X(ranking)   \
    X(trace)

/* A key that is worth pressing. A click presses the last of the keys that are shown. */
struct hint {
    const char *shown, *text;
    const char *key; /* if that is not `shown` */
};

struct view {
    const char *title;
    /* Returns how far it could be scrolled. The model is ready and, if `needs_gpu`, has one. */
    int (*draw)(struct canvas *canvas, const struct app *app, struct rect body);
    const char *guide;          /* how to read it, in a few sentences at the top of help */
    enum experiment experiment; /* choosing the view starts it */
    /* The remaining fields are optional. */
    const char *settings_keys; /* the keys of the settings that bear on it, in the order shown */
    struct hint hints[3];      /* for the status line */
    bool needs_gpu;
    bool has_panels;    /* it draws GPU panels, which show a GPU's failure themselves */
    bool has_time_axis; /* the cursor keys and the mouse wheel act on its time axis */
    /* What Left and Right, Up and Down, Enter, z and x do here, in place of what they usually do.
     */
    void (*move_cursor)(struct app *app, int delta);
    void (*move_row)(struct app *app, int delta);
    void (*confirm)(struct app *app);
    void (*zoom)(struct app *app, int delta);
    void (*change_mode)(struct app *app, int delta);
};

#define X(name) extern const struct view name##_view;
VIEWS(X)
#undef X

extern const struct view *const views[];
extern const int view_count;

/* The view to show: the one last chosen or, if the experiment has changed since, the first view of
 * the new experiment. */
int view_index(const struct app *app);
const struct view *view_of(const struct app *app);
/* Trace is offered only with a program, and then alone, since bwscope makes no copies meanwhile. */
bool view_is_offered(const struct app *app, int index);
/* The key that chooses a view: from 1 up, and 0 for Trace. */
struct label view_key(int index);
