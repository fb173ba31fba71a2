#include "tui/keys/actions.h"

#include "tui/keys/handlers.h"
#include "tui/views/view.h"

#include <string.h>

const char *const key_group_titles[KEY_GROUP_COUNT] = {[KEYS_MEASURING] = "What is measured",
                                                       [KEYS_SAVING] = "Saving and leaving",
                                                       [KEYS_LOOKING] = "What is shown",
                                                       [KEYS_PLAYING] = "Demo, tour and replay"};

const struct action actions[] = {
    {KEYS_MEASURING, ":", NULL, "pick any setting from a list", toggle_picker},
    {KEYS_MEASURING, "m", "M", "memory: the kind on the host", change_memory, true,
     .names = {"m|emory", "m|em"}},
    {KEYS_MEASURING, "+", "-", "double or halve the size", change_size, true},
    {KEYS_MEASURING, "s", NULL, "type a size", start_typing, true, .names = {"s|ize", "s|ize"}},
    {KEYS_MEASURING, "d", "D", "direction: to, from, within", change_direction, true,
     .names = {"d|irection", "d|ir"}},
    {KEYS_MEASURING, "e", "E", "engine: what makes the copy", change_engine, true,
     .names = {"e|ngine", "e|ng"}},
    {KEYS_MEASURING, "l", "L", "load from a second process", change_load, true,
     .names = {"l|oad", "l|oad"}},
    {KEYS_MEASURING, "p", "P", "pace: how hard to measure", change_pace, true,
     .names = {"p|ace", "p|ace"}},
    {KEYS_MEASURING, "n", "N", "NUMA node of the buffers", change_node, true,
     .names = {"n|uma", "n|uma"}},
    {KEYS_MEASURING, "a", NULL, "all GPUs in turn or together", change_together, true,
     .names = {"a|ll GPUs", "a|ll"}},
    {KEYS_MEASURING, "]", "[", "Overlap: the kernel's length", change_kernel, true, "[ ]",
     .names = {"[ ]| kernel", "[ ]| kernel"}},
    {KEYS_MEASURING, "Enter", NULL, "take this size, way or GPU", change_confirm, true},
    {KEYS_MEASURING, "Ctrl-R", NULL, "try again", change_retry, true},
    {KEYS_MEASURING, "Space", NULL, "pause", toggle_pause},
    {KEYS_SAVING, "v", NULL, "save the screen as an SVG", ask_for_picture},
    {KEYS_SAVING, "r", NULL, "record", toggle_recording, true},
    {KEYS_SAVING, "w", NULL, "write results as JSON", write_results},
    {KEYS_SAVING, "c", NULL, "show the command line", toggle_command},
    {KEYS_SAVING, "q", "Ctrl-Z", "quit; Ctrl-Z suspends", quit_or_suspend, .shown = "q Ctrl-C"},
    {KEYS_LOOKING, "1", NULL, "choose the view", NULL},
    {KEYS_LOOKING, "Tab", "Shift-Tab", "select a GPU", next_gpu, .shown = "Tab"},
    {KEYS_LOOKING, "f", NULL, "that GPU alone", toggle_alone},
    {KEYS_LOOKING, "i", NULL, "details of that GPU", toggle_details},
    {KEYS_LOOKING, "b", NULL, "pin a baseline", toggle_baseline},
    {KEYS_LOOKING, "z", "Z", "zoom time", next_zoom},
    {KEYS_LOOKING, "x", "X", "scale; in Sizes, the mode", change_mode,
     .names = {"x| mode", "x| mode"}},
    {KEYS_LOOKING, "Right", "Left", "move the cursor", move_cursor, .shown = "Left Right"},
    {KEYS_LOOKING, "Down", "Up", "scroll", scroll_by, .shown = "Up Down"},
    {KEYS_LOOKING, "Escape", NULL, "close; back to now", go_back},
    {KEYS_LOOKING, "u", "U", "units", next_unit},
    {KEYS_LOOKING, "t", "T", "theme", next_theme},
    {KEYS_LOOKING, "g", "G", "graph style", next_graph},
    {KEYS_LOOKING, "?", NULL, "this help", toggle_help},
    {KEYS_PLAYING, "o", "O", "the next scenario", next_scenario},
    {KEYS_PLAYING, "PgDn", "PgUp", "step", turn_page, .shown = "PgUp PgDn"},
    {KEYS_PLAYING, ">", "<", "slower, faster", next_speed, .shown = "< >"},
    {KEYS_PLAYING, "h", NULL, "hold or resume the tour", hold_tour},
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
        struct fault fault;
        if (!parse_size(app->typed, &app->settings.size_bytes, &fault))
            app_say_fault(app, &fault);
        app_apply(app);
    } else if (strcmp(key, "Backspace") == 0 && length > 0) {
        app->typed[length - 1] = '\0';
    } else if (!key[1] || strcmp(key, "Space") == 0) {
        text_append(app->typed, sizeof app->typed, "%s", key[1] ? " " : key);
    }
}

static void run_action(struct app *app, const struct action *action, int delta)
{
    /* In Trace, Enter only opens a site, unless the program is waiting for it. */
    if (action->run == change_confirm && view_of(app) == &trace_view &&
        !app->program_terminal.awaits_input) {
        trace_view.confirm(app);
        return;
    }
    const bool measures =
        action->measures || (action->run == change_mode && view_of(app)->change_mode);
    if (app->lent_feed &&
        (measures || action->run == toggle_pause || action->run == toggle_command)) {
        app_say(app, ROLE_WARNING,
                app->program.look ? "To type to the program, press q first."
                                  : "That key does nothing while a program is traced.");
        return;
    }
    if (app->program.look && (action->run == ask_for_picture || action->run == write_results)) {
        app_say(app, ROLE_WARNING, "Ctrl-S to %s%s; q to type to the program.", action->help,
                action->run == ask_for_picture ? ", code and output too" : "");
        app->unconfirmed = action;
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

/* Returns whether the key was one that only matters beside a real traced program. */
static bool press_beside_program(struct app *app, const char *key)
{
    static const char *const signal_keys[] = {
        [TYPED_INTERRUPT] = "Ctrl-C", [TYPED_QUIT] = "Ctrl-\\", [TYPED_SUSPEND] = "Ctrl-Z"};
    const struct action *confirmed = strcmp(key, "Ctrl-S") == 0 ? app->unconfirmed : NULL;
    app->unconfirmed = NULL;
    if (confirmed)
        confirmed->run(app, 1);
    for (unsigned i = TYPED_INTERRUPT; i < COUNT_OF(signal_keys); i++) {
        if (strcmp(key, signal_keys[i]) == 0) {
            app->outcome.typed = i;
            app->pending_action = PENDING_QUIT;
        }
    }
    return confirmed || app->outcome.typed;
}

void app_press(struct app *app, const char *key)
{
    static const char *const synonyms[][2] = {{"=", "+"},      {"_", "-"},  {"Q", "q"},
                                              {"Ctrl-C", "q"}, {"F1", "?"}, {"F2", ":"}};
    app->message_until_ns = app->banner_until_ns = 0;
    if (app->program.look && press_beside_program(app, key))
        return;
    if (app->typing && !text_after(key, "Ctrl-")) {
        type_key(app, key);
        return;
    }
    if (picker_press(app, key))
        return;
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
    FOR_EACH (const struct action, action, actions, action_count) {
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
        app_choose_zoom(app, CLAMP(app->zoom - delta, 0, ZOOM_LEVELS - 1));
    else if (!picker_press(app, delta > 0 ? "Up" : "Down"))
        scroll_by(app, -3 * delta);
}
