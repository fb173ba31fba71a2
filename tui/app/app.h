/* The explorer's state: a feed, and how the user has chosen to look at it. It knows no terminal, so
 * tests drive it with keys and draw it on a canvas. */
#pragma once

#include "engine/feed.h"
#include "tui/app/config.h"
#include "tui/draw/pen.h"

enum overlay { OVERLAY_NONE, OVERLAY_HELP, OVERLAY_DETAILS, OVERLAY_COMMAND, OVERLAY_PICKER };
enum pending_action {
    PENDING_NONE,
    PENDING_QUIT,
    PENDING_SUSPEND,
    PENDING_RESTART,
    PENDING_PICTURE
};
enum { ZOOM_LEVELS = 9 };

struct tour {
    bool on, held;
    int stop;
    double speed;
    int64_t began_ns;
};

struct app {
    struct feed feed;
    struct feed *lent_feed;                   /* as in struct tui_config */
    struct program_hooks program;             /* likewise */
    struct program_terminal program_terminal; /* as of the last update */
    struct engine_config engine_config;
    const char *scenario; /* NULL for the real machine or a replay */
    struct defaults configured;
    const struct command_hooks *hooks;
    struct tui_outcome outcome;
    enum pending_action pending_action;

    /* The settings that the user has asked for. They differ from the model's until the engine
     * answers. */
    struct settings settings;
    struct request request;
    bool unsent;
    /* The model's settings at the last update, to see when a replay changes them. */
    struct settings replayed;

    struct theme theme;
    bool theme_changed;
    enum rate_unit unit;
    enum graph_style graph;
    int columns; /* of the last frame */
    int zoom;
    bool zoom_chosen; /* until then, Live starts zoomed in and widens */
    bool fits_data;
    bool alone;        /* Live shows only the selected GPU */
    int64_t cursor_ns; /* -1 for none */
    int size_point;
    int sweep_zoom;
    int stall_cursor;            /* counted from 1 along the sweep; 0 for none */
    struct copy_spec chosen_way; /* in Ranking; its size is 0 until the user chooses one */
    int step_zoom, step_cursor;  /* in Trace; the cursor is counted from 1, with 0 for none */
    size_t chosen_site;
    bool site_is_open;
    int scroll, max_scroll;
    double baseline[GPU_MAX][SERIES_COUNT];
    struct settings baseline_settings;
    int64_t baseline_ns;
    enum overlay overlay;
    int menu, choice; /* where the picker's cursor is */
    bool typing;
    char typed[24];
    /* A key that would save a file, and may have been meant for a traced program. */
    const struct action *unconfirmed;
    struct tour tour;

    int64_t clock_ns; /* real time, as app_update has been told it */
    char message[512];
    int message_role;
    int64_t message_until_ns;
    int64_t banner_until_ns; /* until then, the status line says why the demo is running */
};

/* `app` must be zeroed. Without `paced`, simulated time passes only in app_update. On failure it
 * returns false, with the cause in `outcome`. Call app_finish either way. */
bool app_init(struct app *app, const struct tui_config *config, bool paced);
void app_finish(struct app *app);
/* Advances by `elapsed_ns` of real time, and folds the events that are due. */
void app_update(struct app *app, int64_t elapsed_ns);
/* Sends `settings` to the engine. */
void app_apply(struct app *app);
/* Starts over on a scenario. */
void app_open_scenario(struct app *app, const char *scenario);
void app_stop_recording(struct app *app);
void app_say(struct app *app, int role, const char *format, ...) PRINTF_LIKE(3);
void app_say_fault(struct app *app, const struct fault *fault);
void app_clear_baseline(struct app *app);
void app_choose_zoom(struct app *app, int zoom);
int64_t app_dot_ns(const struct app *app);
/* The settings that the user has asked for or, with `at_cursor`, those in force under the cursor.
 */
const struct settings *app_shown_settings(const struct app *app, bool at_cursor);
bool app_is_paused(const struct app *app);
/* What a view says in place of figures that it does not have. */
const char *app_absence(const struct app *app);

bool notice_is_fresh(const struct model *model, int64_t notice_ns);

/* The chosen directions, without the sum of both ways. */
static inline uint64_t app_directions(const struct app *app)
{
    return settings_directions(&app->settings) & DIRECTIONS_ALL;
}

static inline int cycle(int value, int delta, int count)
{
    return (value + delta + count) % count;
}
