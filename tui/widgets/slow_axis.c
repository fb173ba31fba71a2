#include "tui/widgets/slow_axis.h"

#include "tui/widgets/plot.h"
#include "tui/widgets/timeline.h"

#include <math.h>

/* The letter tells the causes apart where there is no colour. */
static const struct look {
    enum cause cause;
    enum role role;
    const char *letter, *name;
} looks[] = {
    {CAUSE_NONE, ROLE_TEXT, "?", "unknown"},
    {CAUSE_LINK, ROLE_BAD, "L", "link"},
    {CAUSE_PROCESS, ROLE_MARKER, "P", "program"},
    {CAUSE_HOST, ROLE_WARNING, "H", "host CPUs"},
};

static const struct look *look_of(enum cause cause)
{
    for (const struct look *look = looks; look < looks + COUNT_OF(looks); look++)
        if (look->cause == cause)
            return look;
    return looks;
}

static void draw_heading(struct pen *pen, const struct gpu_model *gpu)
{
    pen_put(pen, ROLE_TITLE + BOLD, "Slow copies");
    pen_put(pen, ROLE_DIM, gpu->slow ? "  in ms" : "  none so far");
    for (size_t i = 0; gpu->slow && i < COUNT_OF(looks); i++)
        pen_put_right(pen, (int)looks[i].role, "  %s %s", looks[i].letter, looks[i].name);
}

void slow_axis_draw(struct canvas *canvas, const struct app *app, struct rect area, int index)
{
    const struct gpu_model *gpu = app->feed.model.gpus[index];
    struct pen pen = pen_at(canvas, rect_take_top(&area, 1), 0);
    draw_heading(&pen, gpu);
    struct rect letters = rect_take_bottom(&area, 1);
    rect_take_left(&letters, AXIS_COLUMNS);
    const struct window window = window_for(app, letters.width);
    const struct slow_entry *worst[CANVAS_MAX_COLUMNS] = {NULL};
    const struct slow_entry *entry = NULL;
    double top_ms = 0;
    for (uint64_t age = 0; (entry = slow_copies_at(gpu, age)) && entry->time_ns >= window.first_ns;
         age++) {
        const int column = window_column(&window, entry->time_ns);
        if (column < window.columns &&
            (!worst[column] || entry->run.worst_ns > worst[column]->run.worst_ns))
            worst[column] = entry;
        top_ms = fmax(top_ms, plot_round_up((double)entry->run.worst_ns / 1e6));
    }
    const struct plot plot = {canvas, plot_axis(canvas, area, top_ms), app->graph};
    if (top_ms == 0)
        pen_centred(canvas, plot.area, ROLE_BORDER,
                    "A slow copy takes 2.5 times the usual time, and 0.3 ms more.");
    for (int column = 0; column < window.columns; column++) {
        if (!worst[column])
            continue;
        const struct look *look = look_of(worst[column]->cause);
        const double x = (2.0 * column + 0.5) / (2 * window.columns - 1);
        plot_line(&plot, x, 0, x, (double)worst[column]->run.worst_ns / 1e6 / top_ms, look->role);
        if (worst[column]->judged &&
            !(column && worst[column - 1] && worst[column - 1]->cause == look->cause))
            canvas_put(canvas, letters.x + column, letters.y, (uint32_t)look->letter[0],
                       (int)look->role + AS_TEXT);
    }
    timeline_draw_times(canvas, app, (struct rect){letters.x, letters.y + 1, letters.width, 1});
}
