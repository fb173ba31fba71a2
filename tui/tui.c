/* The explorer's loop. It has one place where it waits: for keys, signals and the engine. */

#include "tui/tui.h"
#include "engine/base/heartbeat.h"
#include "tui/frame/frame.h"
#include "tui/keys/actions.h"
#include "tui/keys/handlers.h"
#include "tui/terminal/keyboard.h"
#include "tui/terminal/screen.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define FRAME_NS (100 * NS_PER_MS)
/* This must stay below HEARTBEAT_SILENCE_NS: a longer wait looks as if the process was stopped. */
#define PAUSED_FRAME_NS (350 * NS_PER_MS)
/* For a while after a key or a start, frames come faster, to show its effect at once. */
#define EAGER_FRAME_NS (25 * NS_PER_MS)
#define EAGER_NS (300 * NS_PER_MS)
#define PRINTED_RUN_NS (2 * NS_PER_S)
enum { PRINTED_COLUMNS = 100, PRINTED_ROWS = 32 };

struct explorer {
    struct app app;
    struct canvas canvas;
    struct screen screen;
    struct keyboard *keyboard;
    int signals; /* -1 beside a traced program */
    bool has_terminal, signalled;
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

static sigset_t handled_signals(void)
{
    static const int numbers[] = {SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGCONT};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

/* Restores the terminal and stops the process. With `whole_job` it stops the process group, as
 * Ctrl-Z would if the terminal were not raw. */
static void suspend(struct explorer *explorer, bool whole_job)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    screen_leave(&explorer->screen);
    signal(SIGTSTP, SIG_DFL);
    kill(whole_job ? 0 : getpid(), SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    explorer->has_terminal = false;
}

static void take_signals(struct explorer *explorer)
{
    for (struct signalfd_siginfo info;
         read(explorer->signals, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGWINCH)
            screen_resize(&explorer->screen);
        else if (info.ssi_signo == SIGCONT)
            explorer->has_terminal = false;
        else if (info.ssi_signo == SIGTSTP)
            suspend(explorer, false);
        else
            explorer->signalled = true;
    }
    if (explorer->signalled)
        explorer->app.pending_action = PENDING_QUIT;
    /* Beside a traced program, SIGWINCH does not come here. */
    if (explorer->app.program.look && explorer->has_terminal &&
        screen_is_resized(&explorer->screen))
        screen_resize(&explorer->screen);
}

/* In the background, the process stops itself until it is brought to the foreground. Otherwise the
 * kernel would stop it inside tcsetattr, and again after each SIGCONT, so it would never get to
 * read the SIGTERM from `kill %1`. */
static void take_terminal(struct explorer *explorer)
{
    for (;;) {
        take_signals(explorer);
        if (explorer->app.pending_action == PENDING_QUIT)
            return;
        if (tty_is_ours(&explorer->screen.tty))
            break;
        if (explorer->app.program.look) {
            explorer->app.pending_action = PENDING_QUIT;
            return;
        }
        raise(SIGTTOU);
        /* A job whose shell has gone is not stopped, and must not spin. */
        poll(&(struct pollfd){explorer->signals, POLLIN, 0}, 1, (int)(FRAME_NS / NS_PER_MS));
    }
    screen_enter(&explorer->screen);
    explorer->has_terminal = true;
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
    struct tty *tty = &explorer->screen.tty;
    struct pollfd watched[] = {{tty->in, POLLIN, 0},
                               {explorer->signals, POLLIN, 0},
                               {tty_send(tty) ? -1 : tty->out, POLLOUT, 0}};
    poll(watched, COUNT_OF(watched), (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS));
    take_signals(explorer);
    if (!explorer->has_terminal)
        return;
    if (watched[0].revents & (POLLHUP | POLLERR | POLLNVAL) ||
        (watched[0].revents && !keyboard_read(explorer->keyboard, tty->in)))
        explorer->app.pending_action = PENDING_QUIT;
    take_input(explorer);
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
    screen_leave(&explorer->screen);
    app->hooks->restart(app, recording ? fresh_file_name("jsonl").text : NULL);
    app_say(app, ROLE_BAD, "Could not start afresh: %s", strerror(errno));
    screen_enter(&explorer->screen);
}

static void explore(struct explorer *explorer)
{
    struct app *app = &explorer->app;
    struct screen *screen = &explorer->screen;
    /* Signals are blocked only from here on, so that they can still end the process while it waits
     * to open a named pipe. */
    const sigset_t signals = handled_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    if (!app->program.look)
        explorer->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    app->theme_changed = true;
    for (int64_t before_ns = monotonic_ns(); app->pending_action != PENDING_QUIT;) {
        if (app->pending_action == PENDING_SUSPEND)
            suspend(explorer, true);
        if (app->pending_action == PENDING_RESTART)
            restart_process(explorer);
        if (app->pending_action == PENDING_PICTURE) {
            app_draw(app, &explorer->canvas, screen->width, screen->height);
            save_picture(app, &explorer->canvas);
        }
        app->pending_action = PENDING_NONE;
        if (!explorer->has_terminal)
            take_terminal(explorer);
        if (app->pending_action == PENDING_QUIT)
            break;
        const int64_t now_ns = monotonic_ns();
        app_update(app, MIN(now_ns - before_ns, HEARTBEAT_SILENCE_NS));
        before_ns = now_ns;
        if (app->theme_changed)
            screen_use_theme(screen, &app->theme);
        app->theme_changed = false;
        /* Frames are skipped while the terminal is behind. */
        if (tty_send(&screen->tty)) {
            app_draw(app, &explorer->canvas, screen->width, screen->height);
            screen_show(screen, &explorer->canvas, &app->theme);
        }
        if (app->pending_action == PENDING_NONE)
            wait_for_something(explorer);
    }
}

/* Lets signals end the process again. Only printing is left to do, and a stalled terminal could
 * block that for ever. */
static void release_signals(const struct explorer *explorer)
{
    const sigset_t signals = handled_signals();
    for (struct signalfd_siginfo info; read(explorer->signals, &info, sizeof info) > 0;)
        continue;
    close(explorer->signals);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

bool tui_can_draw(void)
{
    const char *term = getenv("TERM");
    return isatty(STDOUT_FILENO) && term && term[0] && strcmp(term, "dumb") != 0;
}

struct tui_outcome tui_run(const struct tui_config *config)
{
    struct explorer *explorer = allocate(1, sizeof *explorer);
    struct app *app = &explorer->app;
    const bool interactive = isatty(STDOUT_FILENO);
    explorer->signals = -1;
    const bool has_screen = interactive && screen_open(&explorer->screen, &app->outcome.fault);
    if (has_screen)
        explorer->keyboard =
            keyboard_create(explorer->screen.term.text, explorer->screen.charset != CHARSET_ASCII);
    if (has_screen && !explorer->keyboard)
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
    if (has_screen)
        screen_close(&explorer->screen);
    app_finish(app);
    if (explorer->signals >= 0)
        release_signals(explorer);
    canvas_finish(&explorer->canvas);
    const struct tui_outcome outcome = app->outcome;
    free(explorer);
    return outcome;
}
