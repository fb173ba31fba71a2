#include "tui/frame/frame.h"

#include "engine/doctor/glance.h"
#include "tui/views/view.h"

static void put_hint(struct pen *pen, struct hint hint, int style)
{
    if (hint.shown && pen_key(pen, hint.shown, hint.key ? hint.key : hint.shown, style, hint.text))
        pen->x += 3;
}

static void put_live_hints(struct pen *pen, const struct app *app)
{
    const struct model *model = &app->feed.model;
    const struct settings *settings = &app->settings;
    bool troubled = false;
    FOR_EACH_BIT (gpu, app->alone ? BIT(settings->gpu) & model->gpu_set : model->gpu_set)
        FOR_EACH_BIT (direction, DIRECTIONS_HOST)
            troubled |=
                glance_at(model, gpu, (enum direction)direction).severity == SEVERITY_PROBLEM;
    if (troubled)
        put_hint(pen, (struct hint){"7", "Doctor says what to do"}, ROLE_BAD + BOLD);
    if (settings->pace == PACE_WATCH) {
        pen_put(pen, ROLE_DIM, "All traffic on the link, with its protocol overhead   ");
        put_hint(pen, (struct hint){"p", "measure"}, ROLE_DIM);
        return;
    }
    const bool plain = settings->memory == MEMORY_PINNED && settings->engine == ENGINE_DMA;
    const struct hint hints[] = {
        settings->load == LOAD_NONE ? (struct hint){NULL} : (struct hint){"8", "see its stalls"},
        bit_count(model->gpu_set) > 1 && !settings->together
            ? (struct hint){"a", "all GPUs at once"}
            : (struct hint){NULL},
        plain ? (struct hint){"m", "try pageable"} : (struct hint){NULL},
        settings->load == LOAD_NONE ? (struct hint){"l", "add load"}
                                    : (struct hint){"l", "next load"},
        {"9", "fastest way"},
        {":", "settings"},
        bit_count(model->gpu_set) > 1 ? (struct hint){"Tab", "next GPU"} : (struct hint){NULL},
        {"←", "history", "Left"},
        {"b", "baseline"},
        {"v", "save picture"},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        put_hint(pen, hints[i], ROLE_DIM);
}

void hints_draw(struct pen pen, const struct app *app)
{
    static const struct hint picking[] = {{"← →", "setting", "Right"},
                                          {"↑ ↓", "value", "Down"},
                                          {"Enter", "apply"},
                                          {"Esc", "close", "Escape"}};
    static const struct hint playing[] = {{"Space", "pause"},
                                          {"PgUp PgDn", "step", "PgDn"},
                                          {"< >", "speed", ">"},
                                          {"←", "history", "Left"}};
    static const struct hint touring[] = {
        {"PgDn", "next stop"}, {"PgUp", "back"}, {"< >", "speed", ">"}};
    const struct view *view = view_of(app);
    const struct hint *hints = view->hints;
    size_t count = COUNT_OF(view->hints);
    if (app->overlay == OVERLAY_PICKER) {
        hints = picking;
        count = COUNT_OF(picking);
    } else if (feed_can_seek(&app->feed)) {
        hints = playing;
        count = COUNT_OF(playing) - !view->has_time_axis;
    } else if (app->tour.on && !app->tour.held) {
        hints = touring;
        count = COUNT_OF(touring);
    } else if (view == &live_view) {
        put_live_hints(&pen, app);
    }
    for (size_t i = 0; i < count; i++)
        put_hint(&pen, hints[i], ROLE_DIM);
}
