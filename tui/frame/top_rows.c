#include "tui/frame/frame.h"

#include "tui/keys/actions.h"
#include "tui/keys/menus.h"
#include "tui/views/view.h"

#include <string.h>

/* Watch pace makes no copies, so only these settings bear on it. */
#define WATCH_KEYS "lp"

/* Returns false if there is no room for it. */
static bool put_badge(struct pen *pen, int style, const char *text)
{
    const bool fitted = pen_put_right(pen, style, " %s ", text);
    pen->end -= fitted && style >= REVERSE && pen_room(pen) > 0;
    return fitted;
}

/* The columns that the tabs take, with the other views' titles or only their keys. */
static int tabs_columns(const struct app *app, bool titled, int gap)
{
    int columns = 2 - gap;
    for (int i = 0; i < view_count; i++)
        if (view_is_offered(app, i))
            columns += gap + text_length(view_key(i).text) +
                       (titled || i == view_index(app) ? 1 + text_length(views[i]->title) : 0);
    return columns;
}

/* The chosen tab's colour reaches one column into a wide gap at each side. */
static void put_tabs(struct pen pen, const struct app *app, bool titled, int gap)
{
    pen.x++;
    for (int i = 0; i < view_count; i++) {
        if (!view_is_offered(app, i))
            continue;
        const struct label key = view_key(i);
        const struct pen from = pen;
        if (i == view_index(app)) {
            const int pad = gap > 1;
            pen.x -= pad;
            pen_put(&pen, ROLE_SELECTED + BOLD, "%*s%s %s%*s", pad, "", key.text, views[i]->title,
                    pad, "");
            pen.x -= pad;
        } else if (pen_put(&pen, ROLE_KEY + BOLD, "%s", key.text) && titled) {
            pen_put(&pen, ROLE_DIM, " %s", views[i]->title);
        }
        pen_add_hit(from, pen.x, key.text);
        pen.x += gap;
    }
}

/* The tabs' titles come first, and the rest takes the room that they leave. SIMULATED moves down to
 * `second` if it must. */
static void draw_tabs(struct pen pen, struct pen *second, const struct app *app)
{
    const bool titled = tabs_columns(app, true, 1) <= pen_room(&pen);
    struct pen spare = pen;
    spare.x += tabs_columns(app, titled, 1);
    const int badge = ROLE_WARNING + BOLD + REVERSE;
    if ((app->scenario || app->feed.model.machine.simulated) &&
        !put_badge(&spare, badge, "SIMULATED"))
        put_badge(second, badge, "SIMULATED");
    put_badge(&spare, ROLE_DIM, format_clock(app->feed.model.now_ns).text);
    pen.end = spare.end;
    /* The clock grows by up to three columns, which must not move the tabs. */
    const int room = pen_room(&pen) + text_length(format_clock(app->feed.model.now_ns).text) - 7;
    int gap = tabs_columns(app, titled, 2) <= room ? 2 : 1;
    const int name_columns = text_length(" bwscope ");
    if (tabs_columns(app, titled, gap) + name_columns <= room) {
        gap += gap == 2 && tabs_columns(app, titled, 3) + name_columns <= room;
        pen_put(&pen, ROLE_TITLE + BOLD, " bwscope ");
    }
    put_tabs(pen, app, titled, gap);
}

static void put_state_badges(struct pen *pen, const struct app *app)
{
    const struct feed *feed = &app->feed;
    const struct source *source = feed->source;
    if (source->badge)
        put_badge(pen, ROLE_MARKER + BOLD + REVERSE,
                  source->speed == 1 ? source->badge
                                     : label("%s %gx", source->badge, source->speed).text);
    if (app->cursor_ns >= 0 && view_of(app)->has_time_axis)
        put_badge(pen, ROLE_FOCUS + BOLD + REVERSE, "HISTORY");
    if (app_is_paused(app))
        put_badge(pen, ROLE_WARNING + BOLD, feed->source->ended ? "END" : "PAUSED");
    if (feed->recorder)
        put_badge(pen, ROLE_BAD + BOLD, "● REC");
    const uint64_t dropped =
        feed->model.dropped + (feed->recorder ? recorder_dropped(feed->recorder) : 0);
    if (dropped)
        put_badge(pen, ROLE_WARNING, label("%llu dropped", (unsigned long long)dropped).text);
}

/* A setting's value in the settings bar. It is empty where there is no choice to make. */
struct setting_text {
    struct label value;
    bool notable;       /* it changes what the rates mean, and so stands out */
    bool dispensable;   /* it is left out before the others lose their names */
    struct label brief; /* if it is not empty, it stands in for the value where room is short */
};

static struct setting_text pace_text(const struct model *model, const struct settings *settings)
{
    if (settings->pace != PACE_AUTO)
        return (struct setting_text){label("%s", NAME_OF(paces, settings->pace)),
                                     settings->pace != PACE_FULL};
    const enum pace pace =
        model->settings.pace == PACE_AUTO ? model_pace(model, settings->gpu) : PACE_FULL;
    return (struct setting_text){label("auto: %s", NAME_OF(paces, pace)), pace != PACE_FULL,
                                 .brief = label("%s", NAME_OF(paces, pace))};
}

/* `key` is the one that changes the setting. */
static struct setting_text text_of(char key, const struct model *model,
                                   const struct settings *settings)
{
    struct setting_text text = {.notable = false};
    switch (key) {
    case 'p': return pace_text(model, settings);
    case 'm': text.value = label("%s", NAME_OF(memory_kinds, settings->memory)); break;
    case 's': text.value = format_size(settings->size_bytes); break;
    case 'd': text.value = directions_name(settings->directions); break;
    case 'e': text.value = label("%s", NAME_OF(copy_engines, settings->engine)); break;
    case ']': text.value = label("%d%%", settings->kernel_percent); break;
    case 'l':
        text.value = label("%s", NAME_OF(load_kinds, settings->load));
        text.notable = settings->load != LOAD_NONE;
        break;
    case 'n':
        if (bit_count(model->machine.nodes) > 1 || settings->node != NODE_NEAR)
            text.value = node_name(settings->node);
        text.dispensable = settings->node == NODE_NEAR;
        break;
    case 'a':
        if (bit_count(model->gpu_set) > 1 || settings->together)
            text.value = label(settings->together ? "together" : "in turn");
        text.dispensable = !settings->together;
        break;
    case 'x':
        text.value = label(settings->hot      ? "hot cache"
                           : settings->waited ? "waiting for each"
                                              : "queued");
        break;
    default: break;
    }
    return text;
}

/* How the settings are written, from the roomiest way to the tightest. */
static const struct bar_style {
    int name; /* an index of an action's `names`, or -1 for its key alone */
    int gap;
    bool complete;
} bar_styles[] = {{0, 3, true}, {0, 2, true}, {0, 2, false}, {1, 2, false}, {-1, 2, false}};

/* A click opens the setting's menu or, if it has none, presses its key. */
static void put_setting(struct pen *pen, const struct action *action, struct setting_text text,
                        struct bar_style style)
{
    const char *name = action->names[MAX(style.name, 0)];
    const int key_length = (int)strcspn(name, "|");
    const char *rest = style.name < 0 ? "" : name + key_length + 1;
    const int end = pen->x + key_length + text_length(rest) + 1 + text_length(text.value.text);
    if (end > pen->end)
        return;
    pen_add_hit(*pen, end,
                label("%s%s", menu_index(action->key[0]) >= 0 ? ":" : "", action->key).text);
    pen_put(pen, ROLE_KEY + BOLD, "%.*s", key_length, name);
    pen_put(pen, ROLE_DIM, "%s ", rest);
    pen_put(pen, (text.notable ? ROLE_MARKER : ROLE_TITLE) + BOLD, "%s", text.value.text);
    pen->x += style.gap;
}

static void put_settings(struct pen *pen, const struct app *app, struct bar_style style)
{
    const struct settings *settings = app_shown_settings(app, view_of(app)->has_time_axis);
    for (const char *key = view_of(app)->settings_keys; key && *key; key++) {
        const struct action *action = action_find(label("%c", *key).text);
        struct setting_text text = text_of(*key, &app->feed.model, settings);
        if (style.name != 0 && text.brief.text[0])
            text.value = text.brief;
        const bool bears = settings->pace != PACE_WATCH || strchr(WATCH_KEYS, *key);
        if (bears && text.value.text[0] && (style.complete || !text.dispensable))
            put_setting(pen, action, text, style);
    }
}

static void draw_settings(struct pen pen, const struct app *app)
{
    const struct bar_style *style = bar_styles;
    for (; style + 1 < bar_styles + COUNT_OF(bar_styles); style++) {
        struct pen trial = {NULL, 0, 0, CANVAS_MAX_COLUMNS};
        put_settings(&trial, app, *style);
        if (trial.x - style->gap <= pen_room(&pen))
            break;
    }
    put_settings(&pen, app, *style);
    const int hint_columns = text_length(": settings ");
    if (feed_takes_requests(&app->feed) && pen_room(&pen) >= hint_columns) {
        pen.x = pen.end - hint_columns;
        pen_key(&pen, ":", ":", ROLE_DIM, "settings");
    }
}

void top_rows_draw(struct canvas *canvas, const struct app *app, struct rect area)
{
    struct pen pen = pen_at(canvas, area, 1);
    draw_tabs(pen_at(canvas, area, 0), &pen, app);
    put_state_badges(&pen, app);
    pen.x++;
    const struct trace *trace = app->feed.model.trace;
    if (!trace) {
        draw_settings(pen, app);
        return;
    }
    pen_prose(&pen, ROLE_TITLE + BOLD, trace->program.command);
    if (trace->program.exit_status >= 0)
        pen_put(&pen, ROLE_DIM, "  ended with status %d", trace->program.exit_status);
    else if (trace->program.processes > 1)
        pen_put(&pen, ROLE_DIM, "  %d processes", trace->program.processes);
}
