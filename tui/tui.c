/* The explorer's loop. It has one place where it waits: for keys, signals and the engine. */

#include "tui/tui.h"
#include "engine/base/heartbeat.h"
#include "engine/os/clock.h"
#include "engine/os/files.h"
#include "tui/frame/frame.h"
#include "tui/keys/actions.h"
#include "tui/keys/handlers.h"
#include "tui/terminal/keyboard.h"
#include "tui/terminal/screen.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FRAME_NS (100 * NS_PER_MS)
/* This must stay below HEARTBEAT_SILENCE_NS: a longer wait looks as if the process was stopped. */
#define PAUSED_FRAME_NS (350 * NS_PER_MS)
/* For a while after a key or a start, frames come faster, to show its effect at once. */
#define EAGER_FRAME_NS (25 * NS_PER_MS)
#define EAGER_NS (300 * NS_PER_MS)
#define PRINTED_RUN_NS (2 * NS_PER_S)
enum { PRINTED_COLUMNS = 100, PRINTED_ROWS = 32 };

enum { KEYS_BYTES = 256 };

struct explorer {
    struct app app;
    struct canvas canvas;
    struct screen *screen; /* NULL without a terminal */
    struct keyboard *keyboard;
    int64_t eager_until_ns;
};

static void use_charset(struct app *app, const struct tui_config *config, enum charset charset)
{
    static const enum graph_style styles[] = {[CHARSET_UNICODE] = GRAPH_BRAILLE,
                                              [CHARSET_CONSOLE] = GRAPH_BLOCK,
                                              [CHARSET_ASCII] = GRAPH_ASCII};
    if (config->graph == GRAPH_AUTO)
        app->graph = styles[charset];
}

/* Without a terminal: runs for --duration (2 s by default), or to the end of a replay, and prints
 * the last frame as text. */
static void print_frame(struct explorer *explorer)
{
    struct app *app = &explorer->app;
    struct feed *feed = &app->feed;
    const int64_t run_ns =
        app->engine_config.duration_ns ? app->engine_config.duration_ns : PRINTED_RUN_NS;
    const int64_t began_ns = monotonic_ns();
    while (app->pending_action == PENDING_NONE && !feed->source->ended &&
           (feed_can_seek(feed) || app->clock_ns < run_ns)) {
        /* Only a real machine has to be waited for. Simulated time passes in app_update, and for a
         * replay feed_wait makes every event due at once. */
        if (!app->scenario)
            feed_wait(feed, EAGER_FRAME_NS);
        app_update(app, app->scenario         ? EAGER_FRAME_NS
                        : feed_can_seek(feed) ? 0
                                              : monotonic_ns() - began_ns - app->clock_ns);
    }
    if (app->outcome.fault.kind != FAULT_NONE && !feed->model.ready)
        return;
    app_draw(app, &explorer->canvas, PRINTED_COLUMNS, PRINTED_ROWS);
    canvas_print(&explorer->canvas, screen_charset(), stdout);
}

static void take_input(struct explorer *explorer)
{
    struct app *app = &explorer->app;
    for (struct input input; app->pending_action == PENDING_NONE &&
                             (input = keyboard_next(explorer->keyboard, monotonic_ns())).kind;) {
        if (input.kind == INPUT_KEY)
            app_press(app, input.key.text);
        else if (input.kind == INPUT_PASTED)
            app_paste(app, input.key.text);
        else if (input.kind == INPUT_CLICK)
            app_click(app, &explorer->canvas, input.x, input.y);
        else
            app_wheel(app, input.y);
        explorer->eager_until_ns = monotonic_ns() + EAGER_NS;
    }
}

/* Returns whether more keys may be read. */
static bool read_keys(struct explorer *explorer, int64_t wait_ns, size_t most_bytes)
{
    char keys[KEYS_BYTES];
    const size_t room = keyboard_room(explorer->keyboard);
    const size_t count = screen_wait(explorer->screen, wait_ns, keys, MIN(room, most_bytes));
    keyboard_take(explorer->keyboard, keys, count);
    if (explorer->screen->has_ended)
        explorer->app.pending_action = PENDING_QUIT;
    else if (explorer->screen->is_taken)
        take_input(explorer);
    return count > 0 && explorer->app.pending_action == PENDING_NONE;
}

static void wait_for_something(struct explorer *explorer)
{
    const struct app *app = &explorer->app;
    const struct gpu_model *gpu = app->feed.model.gpus[app->settings.gpu];
    const int64_t now_ns = monotonic_ns();
    if (feed_takes_requests(&app->feed) &&
        (!app->feed.model.ready ||
         (gpu && (gpu->status.state == GPU_STARTING || gpu->status.state == GPU_PREPARING) &&
          !app->settings.paused)))
        explorer->eager_until_ns = now_ns + EAGER_NS;

    const int64_t frame_ns = now_ns < explorer->eager_until_ns ? EAGER_FRAME_NS
                             : app_is_paused(app)              ? PAUSED_FRAME_NS
                                                               : FRAME_NS;
    const int64_t wait_ns = CLAMP(keyboard_deadline_ns(explorer->keyboard) - now_ns, 0, frame_ns);
    /* What is typed after the key that leaves the screen is a traced program's, and stays unread.
     */
    const size_t read_bytes = app->program.look ? 1 : KEYS_BYTES;
    for (size_t done = 0; done < KEYS_BYTES; done += read_bytes)
        if (!read_keys(explorer, done ? 0 : wait_ns, read_bytes))
            break;
}

/* A process cannot recover from some faults of a real GPU, so it executes itself again. A scenario
 * is simply reopened. A recording continues in a new file. */
static void restart_process(struct explorer *explorer)
{
    struct app *app = &explorer->app;
    const bool recording = app->feed.recorder != NULL;
    app_stop_recording(app);
    if (app->scenario) {
        app_open_scenario(app, app->scenario);
        if (recording)
            toggle_recording(app, 1);
        return;
    }
    screen_leave(explorer->screen);
    /* This process may have to stay, and must not go on copying beside the new one. */
    app->outcome.thread_left_behind |= !feed_finish(&app->feed);
    app->hooks->restart(app, recording ? fresh_file_name("jsonl").text : NULL);
    fault_set(&app->outcome.fault, FAULT_UNUSABLE, NULL, "could not start afresh: %s",
              strerror(errno));
    explorer->screen->has_ended = true;
}

static void explore(struct explorer *explorer)
{
    struct app *app = &explorer->app;
    struct screen *screen = explorer->screen;
    app->theme_changed = true;
    for (int64_t before_ns = monotonic_ns(); app->pending_action != PENDING_QUIT;) {
        if (app->pending_action == PENDING_SUSPEND && !screen_suspend(screen))
            app_say(app, ROLE_TEXT, "This system cannot suspend a program. Space pauses.");
        if (app->pending_action == PENDING_RESTART)
            restart_process(explorer);
        if (app->pending_action == PENDING_PICTURE) {
            app_draw(app, &explorer->canvas, screen->width, screen->height);
            save_picture(app, &explorer->canvas);
        }
        app->pending_action = PENDING_NONE;
        if (!screen->is_taken && !screen->has_ended)
            screen_take(screen);
        if (screen->has_ended)
            break;
        const int64_t now_ns = monotonic_ns();
        app_update(app, MIN(now_ns - before_ns, HEARTBEAT_SILENCE_NS));
        before_ns = now_ns;
        if (app->theme_changed)
            screen_use_theme(screen, &app->theme);
        app->theme_changed = false;
        if (screen_is_ready(screen)) {
            app_draw(app, &explorer->canvas, screen->width, screen->height);
            screen_show(screen, &explorer->canvas, &app->theme);
        }
        if (app->pending_action == PENDING_NONE)
            wait_for_something(explorer);
    }
}

struct tui_outcome tui_run(const struct tui_config *config)
{
    struct explorer *explorer = allocate(1, sizeof *explorer);
    struct app *app = &explorer->app;
    const bool interactive = file_is_terminal(STANDARD_OUTPUT);
    if (interactive)
        explorer->screen = screen_create(config->program.look != NULL, &app->outcome.fault);
    if (explorer->screen)
        explorer->keyboard =
            keyboard_create(explorer->screen->term.text, screen_charset() != CHARSET_ASCII);
    if (explorer->screen && !explorer->keyboard)
        fault_input(&app->outcome.fault, "could not read keys from the terminal");

    if (app->outcome.fault.kind != FAULT_NONE) {
        if (config->source)
            config->source->ops->destroy(config->source);
    } else if (app_init(app, config, interactive)) {
        use_charset(app, config, screen_charset());
        (interactive ? explore : print_frame)(explorer);
    }
    /* Restore the terminal first, because app_finish may have to wait for the driver. */
    keyboard_destroy(explorer->keyboard);
    if (explorer->screen)
        screen_leave(explorer->screen);
    app_finish(app);
    if (explorer->screen)
        screen_destroy(explorer->screen);
    canvas_finish(&explorer->canvas);
    const struct tui_outcome outcome = app->outcome;
    free(explorer);
    return outcome;
}
