#include "tui/app/app.h"

#include "engine/device/machine.h"
#include "engine/engine.h"
#include "tui/app/tour.h"

#include <math.h>

#define FIRST_DOT_NS (25 * NS_PER_MS)
#define MESSAGE_NS (4 * NS_PER_S)
#define NOTICE_NS (10 * NS_PER_S)
#define BANNER_NS (20 * NS_PER_S)
/* One update folds at most EVENTS_PER_UPDATE events, so that keys still work while a replay catches
 * up. */
enum { EVENTS_PER_UPDATE = 20000, USUAL_ZOOM = 1, USUAL_SIZE_POINT = 10 };

int64_t app_dot_ns(const struct app *app)
{
    static const int64_t dots_ms[ZOOM_LEVELS] = {50, 100, 200, 500, 1000, 2000, 5000, 10000, 30000};
    int64_t dot_ns = dots_ms[app->zoom] * NS_PER_MS;
    /* At first the graphs would be nearly empty, so they show only as long as there has been. */
    const int64_t run_ns = app->feed.model.now_ns - app->feed.source->first_ns;
    const int columns = MAX(app->columns * 4 / 5, 1);
    while (!app->zoom_chosen && dot_ns > FIRST_DOT_NS && dot_ns * columns >= run_ns)
        dot_ns /= 2;
    return dot_ns;
}

void app_choose_zoom(struct app *app, int zoom)
{
    app->zoom = zoom;
    app->zoom_chosen = true;
}

const struct settings *app_shown_settings(const struct app *app, bool at_cursor)
{
    const struct settings *settings = &app->settings;
    const struct marker *marker = NULL;
    for (size_t age = 0;
         at_cursor && app->cursor_ns >= 0 && (marker = model_marker(&app->feed.model, age));
         age++) {
        settings = &marker->settings;
        if (marker->time_ns <= app->cursor_ns)
            break;
    }
    return settings;
}

bool app_is_paused(const struct app *app)
{
    const struct source *source = app->feed.source;
    return feed_takes_requests(&app->feed) ? app->settings.paused
                                           : !app->lent_feed && (source->paused || source->ended);
}

const char *app_absence(const struct app *app)
{
    const bool elsewhere = app->settings.experiment != app->feed.model.settings.experiment;
    return !feed_takes_requests(&app->feed) && elsewhere ? "not recorded so far"
           : app_is_paused(app)                          ? "paused"
                                                         : "measuring…";
}

bool notice_is_fresh(const struct model *model, int64_t notice_ns)
{
    return notice_ns && model->now_ns - notice_ns < NOTICE_NS;
}

void app_say(struct app *app, int role, const char *format, ...)
{
    FORMAT_INTO(app->message, sizeof app->message, format);
    app->message_role = role;
    app->message_until_ns = app->clock_ns + (role == ROLE_BAD ? NOTICE_NS : MESSAGE_NS);
}

void app_say_fault(struct app *app, const struct fault *fault)
{
    app_say(app, ROLE_BAD, "%s. %s", fault->cause, fault->next_step);
}

void app_clear_baseline(struct app *app)
{
    for (int gpu = 0; gpu < GPU_MAX; gpu++)
        for (int series = 0; series < SERIES_COUNT; series++)
            app->baseline[gpu][series] = NAN;
}

/* The tour needs a machine on which each of its stops has something to show. */
static struct machine *create_machine(const char *scenario, struct fault *fault)
{
    return machine_create(scenario && text_same(scenario, "tour") ? "showroom" : scenario, fault);
}

static void start_engine(struct app *app, struct machine *machine)
{
    app->engine_config.settings = app->settings;
    app->request = (struct request){.number = 0};
    app->unsent = false;
    app->cursor_ns = -1;
    app_clear_baseline(app);
    feed_init(&app->feed, engine_create(machine, &app->engine_config), true);
    app->alone &= !app->tour.on;
    app->tour = (struct tour){.on = false};
    if (app->scenario && text_same(app->scenario, "tour"))
        tour_begin(app);
}

void app_open_scenario(struct app *app, const char *scenario)
{
    struct fault fault;
    struct machine *machine = create_machine(scenario, &fault);
    if (!machine) {
        app_say_fault(app, &fault);
        return;
    }
    app->outcome.thread_left_behind |= !feed_finish(&app->feed);
    app->scenario = scenario;
    /* The GPUs and the NUMA node that were chosen may not exist on the new machine. */
    app->engine_config.gpus = NULL;
    app->settings.node = app->settings.node >= 0 ? NODE_NEAR : app->settings.node;
    start_engine(app, machine);
}

bool app_init(struct app *app, const struct tui_config *config, bool paced)
{
    struct fault *fault = &app->outcome.fault;
    app->engine_config = config->engine;
    app->engine_config.paced = paced;
    app->engine_config.memories = 0;
    app->scenario = config->scenario;
    app->settings = config->engine.settings;
    app->configured =
        config->configured ? *config->configured : (struct defaults){settings_default(), UNIT_GB};
    app->hooks = config->hooks;
    app->unit = config->unit;
    app->graph = config->graph == GRAPH_AUTO ? GRAPH_BRAILLE : config->graph;
    app->zoom = USUAL_ZOOM;
    app->size_point = USUAL_SIZE_POINT;
    app->cursor_ns = -1;
    app_clear_baseline(app);
    app->lent_feed = config->lent_feed;
    app->program = config->program;
    if (config->lent_feed)
        app->feed = *config->lent_feed;
    else if (config->source)
        feed_init(&app->feed, config->source, true);
    if (!theme_load(config->theme ? config->theme : "", &app->theme, fault) || app->feed.source)
        return fault->kind == FAULT_NONE;

    struct machine *machine = create_machine(config->scenario, fault);
    if (machine && config->record)
        app->feed.recorder =
            recorder_create((struct recorder_config){config->record, config->overwrite}, fault);
    if (fault->kind == FAULT_NONE)
        start_engine(app, machine);
    else if (machine)
        machine->ops->destroy(machine);
    return fault->kind == FAULT_NONE;
}

void app_stop_recording(struct app *app)
{
    struct fault fault;
    if (!recorder_destroy(app->feed.recorder, &fault)) {
        app_say_fault(app, &fault);
        app->outcome.warning = fault;
    }
    app->feed.recorder = NULL;
}

void app_finish(struct app *app)
{
    if (app->lent_feed) {
        *app->lent_feed = app->feed;
        return;
    }
    app_stop_recording(app);
    app->outcome.thread_left_behind |= !feed_finish(&app->feed);
}

void app_apply(struct app *app)
{
    if (!feed_takes_requests(&app->feed))
        return;
    app->request.settings = app->settings;
    app->request.number += !app->unsent;
    app->unsent = !feed_request(&app->feed, &app->request);
    if (!app->unsent)
        app->request = (struct request){.number = app->request.number};
}

static void follow_settings(struct app *app)
{
    const struct model *model = &app->feed.model;
    const struct settings before = app->settings;
    if (!model->ready || app->unsent ||
        (feed_takes_requests(&app->feed) && model->request != app->request.number))
        return;
    app->settings = model->settings;
    /* In a replay, the user's choice of experiment and GPU holds until the recording changes
     * them. */
    if (!feed_takes_requests(&app->feed) && model->settings.experiment == app->replayed.experiment)
        app->settings.experiment = before.experiment;
    if (!feed_takes_requests(&app->feed) && model->settings.gpu == app->replayed.gpu)
        app->settings.gpu = before.gpu;
    app->replayed = model->settings;
}

static void lose_machine(struct app *app, struct fault fault)
{
    if (fault.kind == FAULT_INPUT) {
        app->outcome.fault = fault;
        app->pending_action = PENDING_QUIT;
    } else if (!app->scenario) {
        /* The explorer falls back to the demo. Recording stops: the user meant to record a real
         * GPU, and simulated data must not overwrite an earlier recording. */
        if (app->feed.recorder)
            text_append(fault.next_step, sizeof fault.next_step, " Nothing is recorded.");
        struct fault unused;
        recorder_destroy(app->feed.recorder, &unused);
        app->feed.recorder = NULL;
        app->outcome.warning = fault;
        app->banner_until_ns = app->clock_ns + BANNER_NS;
        app_open_scenario(app, DEFAULT_SCENARIO);
    }
}

static void follow_source(struct app *app)
{
    const struct source *source = app->feed.source;
    if (app->program.look)
        app->program_terminal = app->program.look(app->program.context);
    if ((app->lent_feed && source->ended) || app->program_terminal.needs_terminal)
        app->pending_action = PENDING_QUIT;
    if (source->fault.kind != FAULT_NONE) {
        app->outcome.fault = source->fault;
        if (!app->feed.model.ready)
            app->pending_action = PENDING_QUIT;
    } else if (source->warning) {
        text_format(app->outcome.warning.cause, sizeof app->outcome.warning.cause, "warning: %s",
                    source->warning);
    }
}

void app_update(struct app *app, int64_t elapsed_ns)
{
    struct feed *feed = &app->feed;
    app->clock_ns += elapsed_ns;
    if (app->unsent)
        app_apply(app);
    feed_advance(feed, elapsed_ns);
    struct event event;
    for (int i = 0; i < EVENTS_PER_UPDATE && feed_next(feed, &event); i++)
        if (feed_takes_requests(feed) && event.type == EVENT_STATUS && event.gpu < 0)
            lose_machine(app, event.status.fault);
    follow_settings(app);
    if (!bit_has(feed->model.gpu_set, app->settings.gpu))
        app->settings.gpu = MAX(bit_next(feed->model.gpu_set, 0), 0);
    follow_source(app);
    struct fault fault;
    if (feed->recorder && recorder_failed(feed->recorder, &fault))
        app_stop_recording(app);
    if (app->cursor_ns >= 0)
        app->cursor_ns =
            CLAMP(app->cursor_ns, feed->model.now_ns - HISTORY_SPAN_NS, feed->model.now_ns);
    tour_update(app);
    if (app->engine_config.duration_ns && app->clock_ns >= app->engine_config.duration_ns)
        app->pending_action = PENDING_QUIT;
}
