#include "tui/frame/frame.h"

#include "tui/app/tour.h"
#include "tui/draw/pen.h"
#include "tui/frame/status_line.h"
#include "tui/keys/actions.h"
#include "tui/overlays/overlay.h"
#include "tui/views/view.h"

#include <string.h>

/* Watch pace makes no copies, so only these settings bear on it. */
#define WATCH_KEYS "lp"

static void put_badge(struct pen *pen, int style, const char *text)
{
    pen_put_right(pen, style, " %s ", text);
}

static bool is_simulated(const struct app *app)
{
    return app->scenario || app->feed.model.machine.simulated;
}

static void draw_tabs(struct canvas *canvas, const struct app *app, struct rect row)
{
    struct pen pen = pen_at(canvas, row, 0);
    if (is_simulated(app))
        put_badge(&pen, ROLE_WARNING + BOLD, "SIMULATED");
    /* As room runs out, the gaps go first, then the program's name, the space after each key, and
     * at last the titles. */
    enum { NAME_COLUMNS = 8 };
    int tight = 3;
    int tabs = 0;
    for (int i = 0; i < view_count; i++) {
        tight += view_is_offered(app, i) ? 2 + text_length(views[i]->title) : 0;
        tabs += view_is_offered(app, i);
    }
    const int usual = tight + tabs - 1;
    const int keys_only = 2 * tabs + 11;
    const int all = pen_room(&pen);
    if (all >= usual + NAME_COLUMNS || (all < tight && all >= keys_only + NAME_COLUMNS))
        pen_put(&pen, ROLE_TITLE + BOLD,
                all >= usual + tabs + 2 * NAME_COLUMNS ? " bwscope  " : " bwscope");
    const int room = pen_room(&pen);
    for (int i = 0; i < view_count; i++) {
        if (!view_is_offered(app, i))
            continue;
        const struct label key = view_key(i);
        const bool chosen = i == view_index(app);
        const bool after_chosen = i == view_index(app) + 1;
        pen.x += 1 + (room >= usual + tabs + 4 && !chosen && !after_chosen);
        const int x = pen.x;
        if (chosen) {
            pen_put(&pen, ROLE_SELECTED + BOLD, " %s %s ", key.text, views[i]->title);
        } else if (pen_put(&pen, ROLE_KEY + BOLD, "%s", key.text)) {
            if (room >= tight)
                pen_put(&pen, ROLE_DIM, room >= usual ? " %s" : "%s", views[i]->title);
            struct hit hit = {{x, pen.y, pen.x - x, 1}, .gpu = -1};
            text_copy(hit.key, sizeof hit.key, key.text);
            canvas_add_hit(canvas, hit);
        }
    }
    pen_put_right(&pen, ROLE_DIM, " %s ", format_clock(app->feed.model.now_ns).text);
}

static void put_state_badges(struct pen *pen, const struct app *app)
{
    const struct feed *feed = &app->feed;
    const struct source *source = feed->source;
    if (source->badge)
        put_badge(pen, ROLE_MARKER + BOLD,
                  source->speed == 1 ? source->badge
                                     : label("%s %gx", source->badge, source->speed).text);
    if (app_is_paused(app))
        put_badge(pen, ROLE_WARNING + BOLD, feed->source->ended ? "END" : "PAUSED");
    if (feed->recorder)
        put_badge(pen, ROLE_BAD + BOLD, "● REC");
    const uint64_t dropped =
        feed->model.dropped + (feed->recorder ? recorder_dropped(feed->recorder) : 0);
    if (dropped)
        put_badge(pen, ROLE_WARNING, label("%llu dropped", (unsigned long long)dropped).text);
}

static void draw_settings(struct canvas *canvas, const struct app *app, struct rect row)
{
    struct pen pen = pen_at(canvas, row, 0);
    put_state_badges(&pen, app);
    const struct trace *trace = app->feed.model.trace;
    if (trace) {
        pen.x++;
        pen_prose(&pen, ROLE_TITLE + BOLD, trace->program.command);
        if (trace->program.exit_status >= 0)
            pen_put(&pen, ROLE_DIM, "  ended with status %d", trace->program.exit_status);
        else if (trace->program.processes > 1)
            pen_put(&pen, ROLE_DIM, "  %d processes", trace->program.processes);
    }
    const int gap = row.width >= 100 ? 3 : 2;
    pen.x++;
    for (const char *key = view_of(app)->settings_keys; key && *key; key++) {
        const struct action *action = action_find(label("%c", *key).text);
        const struct setting_text text = action->setting(app);
        const bool bears = app->settings.pace != PACE_WATCH || strchr(WATCH_KEYS, *key);
        if (bears && text.value.text[0] &&
            pen_key(&pen, action->bar_key ? action->bar_key : action->key, action->key,
                    text.notable ? ROLE_MARKER + BOLD : ROLE_TEXT, text.value.text))
            pen.x += gap;
    }
}

static void draw_caption(struct canvas *canvas, const struct app *app, struct rect area)
{
    area = rect_inset(area, 1, 0);
    const struct rect side = rect_take_right(&area, 12);
    struct pen pen = pen_at(canvas, side, 0);
    pen_put_right(&pen, ROLE_DIM, "tour %d/%d", app->tour.stop + 1, tour_length());
    pen = pen_at(canvas, side, 1);
    pen.x = pen.end - (app->tour.held ? 8 : 6);
    pen_key(&pen, "h", "h", ROLE_DIM, app->tour.held ? "resume" : "hold");
    pen_paragraph(canvas, area, ROLE_TITLE + BOLD, tour_caption(&app->tour));
}

static int draw_view(struct canvas *canvas, const struct app *app, struct rect body)
{
    const struct model *model = &app->feed.model;
    const struct view *view = view_of(app);
    const char *absent = NULL;
    if (!model->ready)
        absent = feed_can_seek(&app->feed) ? "Waiting for the recording…"
                 : app->scenario           ? "Starting…"
                                           : "Starting CUDA…";
    else if (view->needs_gpu && !bit_has(model->gpu_set, app->settings.gpu))
        absent = "There is no GPU.";
    else if (feed_takes_requests(&app->feed) && app->settings.pace == PACE_WATCH &&
             view->measures && view->experiment != EXPERIMENT_LIVE)
        absent = "The watch pace makes no copies. Press p to measure.";
    if (!absent)
        return view->draw(canvas, app, body);
    pen_centred(canvas, canvas_box(canvas, body, ROLE_BORDER), ROLE_DIM, absent);
    return 0;
}

void app_draw(struct app *app, struct canvas *canvas, int width, int height)
{
    canvas_reset(canvas, width, height);
    struct rect body = {0, 0, canvas->width, canvas->height};
    if (width < MIN_COLUMNS || height < MIN_ROWS) {
        pen_paragraph(
            canvas, body, ROLE_WARNING,
            label("bwscope needs more room: at least %dx%d.", MIN_COLUMNS, MIN_ROWS).text);
        return;
    }
    draw_tabs(canvas, app, rect_take_top(&body, 1));
    draw_settings(canvas, app, rect_take_top(&body, 1));
    status_line_draw(canvas, app, &body);
    if (app->tour.on)
        draw_caption(canvas, app, rect_take_bottom(&body, CAPTION_ROWS));
    const int scroll = app->scroll;
    app->scroll = app->overlay == OVERLAY_NONE ? scroll : 0;
    app->max_scroll = draw_view(canvas, app, body);
    app->scroll = scroll;
    if (app->overlay != OVERLAY_NONE)
        app->max_scroll = overlay_draw(canvas, app, body);
    app->scroll = MIN(app->scroll, app->max_scroll);
}
