#include "tui/keys/actions.h"

#include "tui/keys/handlers.h"
#include "tui/views/view.h"

#include <string.h>

const struct action actions[] = {
    {"m", "M", "kind of host memory", change_memory, true, .setting = show_memory},
    {"+", "-", "double or halve the size", change_size, true, .setting = show_size,
     .bar_key = "+/-"},
    {"s", NULL, "type a size", start_typing, true},
    {"d", "D", "direction", change_direction, true, .setting = show_direction},
    {"e", "E", "engine", change_engine, true, .setting = show_engine},
    {"l", "L", "load on the selected GPU", change_load, true, .setting = show_load},
    {"p", "P", "pace", change_pace, true, .setting = show_pace},
    {"n", "N", "NUMA node of the buffers", change_node, true, .setting = show_node},
    {"a", NULL, "GPUs in turn or together", change_together, true, .setting = show_together},
    {"x", "X", "scale; in Sizes, the mode", change_mode, .setting = show_mode},
    {"]", "[", "Overlap: kernel's length", change_kernel, true, "[ ]", .setting = show_kernel,
     .bar_key = "[ ]"},
    {"Enter", NULL, "take this size, or GPU", change_confirm, true},
    {"Ctrl-R", NULL, "try again", change_retry, true},
    {"Space", NULL, "pause", toggle_pause},
    {"r", NULL, "record", toggle_recording, true},
    {"w", NULL, "write results as JSON", write_results},
    {"c", NULL, "show the command line", toggle_command},
    {"1", NULL, "choose the view", NULL},
    {"Tab", "Shift-Tab", "select a GPU", next_gpu, .shown = "Tab"},
    {"i", NULL, "details of that GPU", toggle_details},
    {"b", NULL, "pin a baseline", toggle_baseline},
    {"z", "Z", "zoom time", next_zoom},
    {"Right", "Left", "move the cursor", move_cursor, .shown = "Left Right"},
    {"Down", "Up", "scroll", scroll_by, .shown = "Up Down"},
    {"u", "U", "units", next_unit},
    {"t", "T", "theme", next_theme},
    {"g", "G", "graph style", next_graph},
    {"o", "O", "demo: next scenario", next_scenario},
    {"PgDn", "PgUp", "replay, tour: step", turn_page, .shown = "PgUp PgDn"},
    {">", "<", "replay, tour: speed", next_speed, .shown = "< >"},
    {"h", NULL, "tour: hold or resume", hold_tour},
    {"Escape", NULL, "close; back to now", go_back},
    {"?", NULL, "this help", toggle_help},
    {"q", "Ctrl-Z", "quit; Ctrl-Z suspends", quit_or_suspend, .shown = "q Ctrl-C"},
};
const size_t action_count = COUNT_OF(actions);

const struct action *action_find(const char *key)
{
    for (size_t i = 0; i < action_count; i++)
        if (strcmp(actions[i].key, key) == 0)
            return &actions[i];
    return NULL;
}

struct label action_keys(const struct action *action)
{
    /* The one action with no `run` function stands for the digit keys that choose a view. The last
     * view, Trace, is alone when it is there at all. */
    if (!action->run)
        return label("%s to %s", view_key(0).text, view_key(view_count - 2).text);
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

static void run_action(struct app *app, const struct action *action, int delta)
{
    const bool measures =
        action->measures || (action->run == change_mode && view_of(app)->change_mode);
    if (app->lent_feed &&
        (measures || action->run == toggle_pause || action->run == toggle_command)) {
        app_say(app, ROLE_WARNING, "That key does nothing while a program is traced.");
        return;
    }
    if (measures && !feed_takes_requests(&app->feed)) {
        app_say(app, ROLE_WARNING, "A replay shows what was measured; that cannot be changed.");
        return;
    }
    action->run(app, delta);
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
    app->outcome.interrupted = strcmp(key, "Ctrl-C") == 0;
    if (app->typing && !text_after(key, "Ctrl-")) {
        type_key(app, key);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        key = strcmp(key, synonyms[i][0]) == 0 ? synonyms[i][1] : key;
    for (int view = 0; view < view_count; view++) {
        if (strcmp(key, view_key(view).text) != 0)
            continue;
        if (view_is_offered(app, view))
            choose_view(app, view);
        else
            app_say(app, ROLE_WARNING,
                    views[view] == &trace_view
                        ? "Trace needs a program: bwscope trace -- PROGRAM"
                        : "The other views make copies, which would disturb the traced program.");
        return;
    }
    for (const struct action *action = actions; action < actions + action_count; action++) {
        const bool back = action->back_key && strcmp(key, action->back_key) == 0;
        if (back || strcmp(key, action->key) == 0)
            run_action(app, action, back ? -1 : 1);
    }
}

void app_paste(struct app *app, const char *key)
{
    if (!app->typing)
        app_say(app, ROLE_WARNING, "Pasted text is not taken as keys.");
    else if (!key[1] || strcmp(key, "Space") == 0)
        type_key(app, key);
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

void app_wheel(struct app *app, int delta)
{
    if (view_of(app)->has_time_axis && app->overlay == OVERLAY_NONE)
        app->zoom = CLAMP(app->zoom - delta, 0, ZOOM_LEVELS - 1);
    else
        scroll_by(app, -3 * delta);
}
