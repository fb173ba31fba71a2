#include "tui/frame/frame.h"

#include "tui/app/tour.h"
#include "tui/overlays/overlay.h"
#include "tui/views/view.h"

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

/* How far a replay has come. */
static void draw_position(struct canvas *canvas, const struct app *app, struct rect row)
{
    const struct source *source = app->feed.source;
    const int64_t now_ns = CLAMP(app->feed.model.now_ns, source->first_ns, source->last_ns);
    const struct label end = format_clock(source->last_ns);
    struct pen pen = pen_at(canvas, rect_inset(row, 1, 0), 0);
    pen_put(&pen, ROLE_TITLE + BOLD, "%*s ", text_length(end.text), format_clock(now_ns).text);
    pen_put_right(&pen, ROLE_DIM, " %s", end.text);
    const int head = (int)((double)(now_ns - source->first_ns) /
                           (double)(source->last_ns - source->first_ns) * (pen_room(&pen) - 1));
    for (int i = 0; i < pen_room(&pen); i++)
        canvas_put(canvas, pen.x + i, pen.y,
                   i < head    ? U'━'
                   : i == head ? U'●'
                               : U'─',
                   i <= head ? ROLE_MARKER : ROLE_BORDER);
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
             view->experiment != EXPERIMENT_LIVE)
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
    app->columns = canvas->width;
    top_rows_draw(canvas, app, rect_take_top(&body, 2));
    status_line_draw(canvas, app, &body);
    if (app->feed.source->last_ns > app->feed.source->first_ns && body.height >= MIN_ROWS)
        draw_position(canvas, app, rect_take_bottom(&body, 1));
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
