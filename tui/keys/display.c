/* The keys that change what is looked at, and how. */
#include "engine/base/embedded.h"
#include "tui/app/tour.h"
#include "tui/keys/handlers.h"
#include "tui/views/view.h"

#include <math.h>

#define SEEK_NS (10 * NS_PER_S)

void select_gpu(struct app *app, int gpu)
{
    app->settings.gpu = gpu;
    app_apply(app);
}

void next_gpu(struct app *app, int delta)
{
    int gpu = app->settings.gpu;
    do
        gpu = cycle(gpu, delta, GPU_MAX);
    while (!bit_has(app->feed.model.gpu_set, gpu) && gpu != app->settings.gpu);
    select_gpu(app, gpu);
}

void choose_view(struct app *app, int view)
{
    app->settings.experiment = views[view]->experiment;
    app->overlay = OVERLAY_NONE;
    app->cursor_ns = -1;
    app->scroll = 0;
    app->tour.held = true;
    app_apply(app);
}

void toggle_pause(struct app *app, int delta)
{
    (void)delta;
    app->feed.source->paused = !app->feed.source->paused;
    app->settings.paused = !app->settings.paused;
    app->tour.held = true;
    app_apply(app);
}

void start_typing(struct app *app, int delta)
{
    (void)delta;
    app->typing = true;
    app->typed[0] = '\0';
}

void toggle_baseline(struct app *app, int delta)
{
    (void)delta;
    bool had_one = false;
    for (int gpu = 0; gpu < GPU_MAX; gpu++)
        for (int direction = 0; direction < LIVE_DIRECTION_COUNT; direction++)
            had_one = had_one || !isnan(app->baseline[gpu][direction]);
    app_clear_baseline(app);
    FOR_EACH_BIT (gpu, had_one ? 0 : app->feed.model.gpu_set)
        for (int direction = 0; direction < LIVE_DIRECTION_COUNT; direction++)
            app->baseline[gpu][direction] = app->feed.model.gpus[gpu]->rates[direction].gb_per_s;
    app->baseline_settings = app->feed.model.settings;
    app->baseline_ns = app->feed.model.now_ns;
    app_say(app, ROLE_TEXT, had_one ? "Baseline cleared." : "Baseline pinned; b again clears it.");
}

void next_zoom(struct app *app, int delta)
{
    if (view_of(app)->zoom)
        view_of(app)->zoom(app, delta);
    else
        app_choose_zoom(app, cycle(app->zoom, delta, ZOOM_LEVELS));
}

void move_cursor(struct app *app, int delta)
{
    const int64_t now_ns = app->feed.model.now_ns;
    const struct view *view = view_of(app);
    if (view->move_cursor) {
        view->move_cursor(app, delta);
    } else if (view->has_time_axis) {
        const int64_t at_ns =
            (app->cursor_ns < 0 ? now_ns : app->cursor_ns) + 2 * app_dot_ns(app) * delta;
        app->cursor_ns = at_ns > now_ns ? -1 : MAX(at_ns, 0);
    }
}

void scroll_by(struct app *app, int delta)
{
    if (app->overlay == OVERLAY_NONE && view_of(app)->move_row)
        view_of(app)->move_row(app, delta);
    else
        app->scroll = CLAMP(app->scroll + delta, 0, app->max_scroll);
}

void next_unit(struct app *app, int delta)
{
    app->unit = (enum rate_unit)cycle((int)app->unit, delta, UNIT_COUNT);
}

void next_graph(struct app *app, int delta)
{
    app->graph = (enum graph_style)(GRAPH_BRAILLE + cycle((int)app->graph - GRAPH_BRAILLE, delta,
                                                          GRAPH_STYLE_COUNT - GRAPH_BRAILLE));
    app_say(app, ROLE_TEXT, "Graphs: %s", NAME_OF(graph_styles, app->graph));
}

void use_theme(struct app *app, const char *name)
{
    struct fault fault;
    if (theme_load(name, &app->theme, &fault))
        app_say(app, ROLE_TEXT, "Theme: %s", name);
    else
        app_say_fault(app, &fault);
    /* Keep the name even if the theme failed to load, so that the next press moves past it. */
    text_copy(app->theme.name, sizeof app->theme.name, name);
    app->theme_changed = true;
}

void next_theme(struct app *app, int delta)
{
    use_theme(app, theme_neighbour(app->theme.name, delta).text);
}

void use_scenario(struct app *app, int index)
{
    const bool recording = app->feed.recorder != NULL;
    app_stop_recording(app);
    app_open_scenario(app, embedded_scenarios.files[index].name);
    app_say(app, ROLE_TEXT, "Scenario: %s%s", app->scenario,
            recording ? ". The recording has ended." : "");
}

void next_scenario(struct app *app, int delta)
{
    if (app->scenario)
        use_scenario(app, cycle(MAX(embedded_find(&embedded_scenarios, app->scenario), 0), delta,
                                embedded_scenarios.count));
    else
        app_say(app, ROLE_WARNING, "Scenarios belong to the simulator: bwscope --demo");
}

void toggle_alone(struct app *app, int delta)
{
    (void)delta;
    app->alone = !app->alone;
    if (bit_count(app->feed.model.gpu_set) < 2)
        app_say(app, ROLE_TEXT, "There is only one GPU.");
    else
        app_say(app, ROLE_TEXT,
                app->alone
                    ? "Live shows the selected GPU alone; Tab selects another, and f shows all."
                    : "Live shows every GPU.");
}

static void toggle_overlay(struct app *app, enum overlay overlay)
{
    app->overlay = app->overlay == overlay ? OVERLAY_NONE : overlay;
    app->scroll = 0;
}

#define OVERLAY_TOGGLE(name, overlay)     \
    void name(struct app *app, int delta) \
    {                                     \
        (void)delta;                      \
        toggle_overlay(app, overlay);     \
    }
OVERLAY_TOGGLE(toggle_help, OVERLAY_HELP)
OVERLAY_TOGGLE(toggle_details, OVERLAY_DETAILS)
OVERLAY_TOGGLE(toggle_command, OVERLAY_COMMAND)

void go_back(struct app *app, int delta)
{
    (void)delta;
    if (app->overlay == OVERLAY_NONE) {
        app->cursor_ns = -1;
        app->stall_cursor = app->step_cursor = 0;
        app->site_is_open = false;
    }
    toggle_overlay(app, OVERLAY_NONE);
}

void turn_page(struct app *app, int delta)
{
    if (app->tour.on) {
        tour_move(app, delta);
    } else if (!feed_can_seek(&app->feed)) {
        scroll_by(app, 10 * delta);
    } else {
        app->cursor_ns = -1;
        if (!feed_seek(&app->feed,
                       delta * (int64_t)((double)SEEK_NS * fmax(app->feed.source->speed, 1))))
            app_say(app, ROLE_WARNING, "A pipe cannot be rewound.");
    }
}

void next_speed(struct app *app, int delta)
{
    double *speed = app->tour.on ? &app->tour.speed : &app->feed.source->speed;
    *speed = CLAMP(*speed * (delta > 0 ? 2 : 0.5), 0.25, app->tour.on ? 2 : 64);
    if (app->tour.on)
        app_say(app, ROLE_TEXT, "The tour goes at %gx.", *speed);
}

void hold_tour(struct app *app, int delta)
{
    (void)delta;
    app->tour.held = !app->tour.held;
    if (app->tour.on && !app->tour.held)
        tour_move(app, 0);
}

void quit_or_suspend(struct app *app, int delta)
{
    app->pending_action = delta > 0 ? PENDING_QUIT : PENDING_SUSPEND;
}
