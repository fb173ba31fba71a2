#include "tui/actions.h"

#include "engine/analysis/curve.h"
#include "engine/base/embedded.h"
#include "tui/handlers.h"
#include "tui/tour.h"

#include <math.h>
#include <string.h>

#define SEEK_NS (10 * NS_PER_S)

static void select_gpu(struct app *app, int gpu)
{
    app->settings.gpu = gpu;
    app_apply(app);
}

static void next_gpu(struct app *app, int step)
{
    int gpu = app->settings.gpu;
    do
        gpu = cycle(gpu, step, GPU_MOST);
    while (!bit_has(app->feed.model.gpu_set, gpu) && gpu != app->settings.gpu);
    select_gpu(app, gpu);
}

static void choose_view(struct app *app, int view)
{
    app->settings.experiment = (enum experiment)view;
    app->overlay = OVERLAY_NONE;
    app->scroll = 0;
    app->tour.held = true;
    app_apply(app);
}

static void toggle_pause(struct app *app, int step)
{
    (void)step;
    app->feed.replay.paused = !app->feed.replay.paused;
    app->settings.paused = !app->settings.paused;
    app->tour.held = true;
    app_apply(app);
}

static void start_typing(struct app *app, int step)
{
    (void)step;
    app->typing = true;
    app->typed[0] = '\0';
}

static void toggle_baseline(struct app *app, int step)
{
    (void)step;
    bool had_one = false;
    for (int gpu = 0; gpu < GPU_MOST; gpu++)
        for (int lane = 0; lane < LANE_COUNT; lane++)
            had_one = had_one || !isnan(app->baseline[gpu][lane]);
    app_clear_baseline(app);
    FOR_EACH_BIT (gpu, had_one ? 0 : app->feed.model.gpu_set)
        for (int lane = 0; lane < LANE_COUNT; lane++)
            app->baseline[gpu][lane] = app->feed.model.gpus[gpu]->lanes[lane].gb_per_s;
    app_say(app, ROLE_TEXT, had_one ? "Baseline cleared." : "Baseline pinned; b again clears it.");
}

static void next_zoom(struct app *app, int step)
{
    app->zoom = cycle(app->zoom, step, ZOOM_LEVELS);
}

static void move_cursor(struct app *app, int step)
{
    const int64_t now_ns = app->feed.model.now_ns;
    if (app->settings.experiment == EXPERIMENT_SIZES) {
        uint64_t sizes[CURVE_POINTS];
        const int last = (int)curve_sizes(&app->settings, sizes) - 1;
        app->size_point = CLAMP(MIN(app->size_point, last) + step, 0, last);
    } else if (app->settings.experiment == EXPERIMENT_LIVE) {
        const int64_t at_ns =
            (app->cursor_ns < 0 ? now_ns : app->cursor_ns) + 2 * app_dot_ns(app) * step;
        app->cursor_ns = at_ns > now_ns ? -1 : MAX(at_ns, 0);
    }
}

static void scroll(struct app *app, int step)
{
    app->scroll = CLAMP(app->scroll + step, 0, app->most_scroll);
}

static void next_unit(struct app *app, int step)
{
    app->unit = (enum rate_unit)cycle((int)app->unit, step, UNIT_COUNT);
}

static void next_graph(struct app *app, int step)
{
    app->graph = (enum graph_style)(GRAPH_BRAILLE + cycle((int)app->graph - GRAPH_BRAILLE, step,
                                                          GRAPH_STYLE_COUNT - GRAPH_BRAILLE));
    app_say(app, ROLE_TEXT, "Graphs: %s", NAME_OF(graph_styles, app->graph));
}

static void next_theme(struct app *app, int step)
{
    struct fault fault;
    const struct label name = theme_neighbour(app->theme.name.text, step);
    if (theme_load(name.text, &app->theme, &fault))
        app_say(app, ROLE_TEXT, "Theme: %s", name.text);
    else
        app_say_fault(app, &fault);
    /* Even a broken one is stepped past. */
    app->theme.name = name;
    app->theme_changed = true;
}

static void next_scenario(struct app *app, int step)
{
    if (!app->scenario) {
        app_say(app, ROLE_WARNING, "Scenarios belong to the simulator: bwscope --demo");
        return;
    }
    const int next = cycle(MAX(embedded_find(&embedded_scenarios, app->scenario), 0), step,
                           embedded_scenarios.count);
    const bool recording = app->feed.recorder != NULL;
    app_stop_recording(app);
    app_open_scenario(app, embedded_scenarios.files[next].name);
    app_say(app, ROLE_TEXT, "Scenario: %s%s", app->scenario,
            recording ? ". The recording has ended." : "");
}

static void toggle_overlay(struct app *app, enum overlay overlay)
{
    app->overlay = app->overlay == overlay ? OVERLAY_NONE : overlay;
    app->scroll = 0;
}

#define OVERLAY_TOGGLE(name, overlay)           \
    static void name(struct app *app, int step) \
    {                                           \
        (void)step;                             \
        toggle_overlay(app, overlay);           \
    }
OVERLAY_TOGGLE(toggle_help, OVERLAY_HELP)
OVERLAY_TOGGLE(toggle_details, OVERLAY_DETAILS)
OVERLAY_TOGGLE(toggle_command, OVERLAY_COMMAND)

static void go_back(struct app *app, int step)
{
    (void)step;
    if (app->overlay == OVERLAY_NONE)
        app->cursor_ns = -1;
    toggle_overlay(app, OVERLAY_NONE);
}

static void page(struct app *app, int step)
{
    struct replay *replay = &app->feed.replay;
    if (app->tour.on) {
        tour_move(app, step);
    } else if (app->feed.engine) {
        scroll(app, 10 * step);
    } else {
        const int64_t from_ns = replay->ended ? app->feed.model.now_ns : replay->position_ns;
        app->cursor_ns = -1;
        if (!replay_seek(replay, &app->feed.model,
                         from_ns + step * (int64_t)((double)SEEK_NS * fmax(replay->speed, 1))))
            app_say(app, ROLE_WARNING, "A pipe cannot be rewound.");
    }
}

static void change_speed(struct app *app, int step)
{
    double *speed = app->tour.on ? &app->tour.speed : &app->feed.replay.speed;
    *speed = CLAMP(*speed * (step > 0 ? 2 : 0.5), 0.25, app->tour.on ? 2 : 64);
    if (app->tour.on)
        app_say(app, ROLE_TEXT, "The tour goes at %gx.", *speed);
}

static void hold_tour(struct app *app, int step)
{
    (void)step;
    app->tour.held = !app->tour.held;
    if (app->tour.on && !app->tour.held)
        tour_move(app, 0);
}

static void leave(struct app *app, int step)
{
    app->wish = step > 0 ? WISH_QUIT : WISH_SUSPEND;
}

const struct action actions[] = {
    {"m", "M", "kind of host memory", change_memory, true},
    {"+", "-", "double or halve the size", change_size, true},
    {"s", NULL, "type a size", start_typing, true},
    {"d", "D", "direction", change_direction, true},
    {"e", "E", "engine", change_engine, true},
    {"l", "L", "load on the selected GPU", change_load, true},
    {"p", "P", "pace", change_pace, true},
    {"n", "N", "NUMA node of the buffers", change_node, true},
    {"a", NULL, "GPUs in turn or together", change_together, true},
    {"x", "X", "scale; in Sizes, the mode", change_mode},
    {"]", "[", "Overlap: kernel's length", change_kernel, true, "[ ]"},
    {"Enter", NULL, "take this size, or GPU", change_confirm, true},
    {"Ctrl-R", NULL, "try again", change_retry, true},
    {"Space", NULL, "pause", toggle_pause},
    {"r", NULL, "record", toggle_recording, true},
    {"w", NULL, "write results as JSON", write_results},
    {"c", NULL, "show the command line", toggle_command},
    {"1", NULL, "choose the view", NULL, .shown = "1 to 7"},
    {"Tab", "Shift-Tab", "select a GPU", next_gpu, .shown = "Tab"},
    {"i", NULL, "details of that GPU", toggle_details},
    {"b", NULL, "pin a baseline", toggle_baseline},
    {"z", "Z", "zoom time", next_zoom},
    {"Right", "Left", "move the cursor", move_cursor, .shown = "Left Right"},
    {"Down", "Up", "scroll", scroll, .shown = "Up Down"},
    {"u", "U", "units", next_unit},
    {"t", "T", "theme", next_theme},
    {"g", "G", "graph style", next_graph},
    {"o", "O", "demo: next scenario", next_scenario},
    {"PgDn", "PgUp", "replay, tour: step", page, .shown = "PgUp PgDn"},
    {">", "<", "replay, tour: speed", change_speed, .shown = "< >"},
    {"h", NULL, "tour: hold or resume", hold_tour},
    {"Escape", NULL, "close; back to now", go_back},
    {"?", NULL, "this help", toggle_help},
    {"q", "Ctrl-Z", "quit; Ctrl-Z suspends", leave, .shown = "q Ctrl-C"},
};
const size_t action_count = COUNT_OF(actions);

struct label action_keys(const struct action *action)
{
    const bool capital =
        action->back_key && action->back_key[0] >= 'A' && action->back_key[0] <= 'Z';
    if (action->shown || !action->back_key || capital)
        return label("%s", action->shown ? action->shown : action->key);
    return label("%s %s", action->key, action->back_key);
}

static void type_key(struct app *app, const char *key)
{
    const size_t length = strlen(app->typed);
    app->typing = strcmp(key, "Enter") != 0 && strcmp(key, "Escape") != 0;
    if (strcmp(key, "Enter") == 0 && length > 0) {
        change_size_typed(app, app->typed);
        app_apply(app);
    } else if (strcmp(key, "Backspace") == 0 && length > 0) {
        app->typed[length - 1] = '\0';
    } else if (!key[1] || strcmp(key, "Space") == 0) {
        text_append(app->typed, sizeof app->typed, "%s", key[1] ? " " : key);
    }
}

static void run_action(struct app *app, const struct action *action, int step)
{
    const bool measures = action->measures || (action->run == change_mode &&
                                               app->settings.experiment == EXPERIMENT_SIZES);
    if (measures && !app->feed.engine) {
        app_say(app, ROLE_WARNING, "A replay shows what was measured; that cannot be changed.");
        return;
    }
    action->run(app, step);
    if (measures) {
        app->tour.held = true;
        app_apply(app);
    }
}

void app_press(struct app *app, const char *key)
{
    static const char *const synonyms[][2] = {
        {"=", "+"}, {"_", "-"}, {"Q", "q"}, {"Ctrl-C", "q"}, {"F1", "?"}};
    app->message_until_ns = app->banner_until_ns = 0;
    if (app->typing && !text_after(key, "Ctrl-")) {
        type_key(app, key);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        key = strcmp(key, synonyms[i][0]) == 0 ? synonyms[i][1] : key;
    if (key[0] >= '1' && key[0] < '1' + EXPERIMENT_COUNT) {
        choose_view(app, key[0] - '1');
        return;
    }
    for (const struct action *action = actions; action < actions + action_count; action++) {
        const bool back = action->back_key && strcmp(key, action->back_key) == 0;
        if (back || strcmp(key, action->key) == 0)
            run_action(app, action, back ? -1 : 1);
    }
}

void app_click(struct app *app, const struct canvas *canvas, int x, int y)
{
    const struct hit *hit = canvas_hit_at(canvas, x, y);
    if (!hit)
        return;
    app->typing = false;
    if (hit->key[0])
        app_press(app, hit->key);
    else if (bit_has(app->feed.model.gpu_set, hit->gpu) && hit->gpu != app->settings.gpu)
        select_gpu(app, hit->gpu);
    else if (hit->column_ns)
        app->cursor_ns =
            CLAMP(hit->first_ns + (x - hit->area.x) * hit->column_ns, 0, app->feed.model.now_ns);
}

void app_wheel(struct app *app, int step)
{
    if (app->settings.experiment == EXPERIMENT_LIVE && app->overlay == OVERLAY_NONE)
        app->zoom = CLAMP(app->zoom - step, 0, ZOOM_LEVELS - 1);
    else
        scroll(app, -3 * step);
}
