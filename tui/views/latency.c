#include "tui/draw/layout.h"
#include "tui/views/view.h"
#include "tui/widgets/panel.h"
#include "tui/widgets/plot.h"

#include <math.h>
#include <string.h>

/* The empty bins at each side of a histogram, and the fewest bins that it spans. */
enum { MARGIN_BINS = 3, MIN_BINS = 24 };

static void draw_heading(struct pen *pen, const struct latency *latency)
{
    static const char *const names[] = {"p50", "p99", "p99.9", "worst"};
    const double times_ns[] = {latency->p50_ns, latency->p99_ns, latency->p999_ns,
                               latency->worst_ns};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct label time = format_duration(times_ns[i]);
        if (text_length(names[i]) + text_length(time.text) + 3 > pen_room(pen))
            return;
        pen_put(pen, ROLE_DIM, "  %s ", names[i]);
        pen_put(pen, (times_ns[i] > 3 * times_ns[0] ? ROLE_WARNING : ROLE_TITLE) + BOLD, "%s",
                time.text);
    }
    pen_put_right(pen, ROLE_DIM, "  %llu copies", (unsigned long long)latency->copies);
}

static void draw_time_axis(struct canvas *canvas, struct rect row, int first_bin, int bins)
{
    struct pen pen = pen_at(canvas, row, 0);
    static const double steps[] = {1, 2, 5};
    for (int tick = 0; tick < 3 * 13; tick++) {
        const double time_ns = steps[tick % 3] * pow(10, floor(tick / 3.0));
        const int x = row.x + (int)floor((log2(time_ns) * LATENCY_BINS_PER_DOUBLING - first_bin) /
                                         bins * row.width);
        const struct label name = format_duration(time_ns);
        if (x >= pen.x && x < pen.end) {
            pen.x = x;
            pen_put(&pen, ROLE_AXIS, "╰%g%s ", time_ns / pow(1000, MIN(tick / 9, 3)),
                    name.text + strcspn(name.text, " "));
        }
    }
}

/* Counts are on a log scale, so that one slow copy in thousands still shows. */
static void draw_histogram(struct canvas *canvas, const struct app *app, struct rect area,
                           const struct latency *latency)
{
    int used = 0;
    uint64_t max = 1;
    for (int i = 0; i < LATENCY_BINS; i++) {
        used = latency->bins[i] ? i + 1 : used;
        max = MAX(max, latency->bins[i]);
    }
    const int bins = MAX(used + 2 * MARGIN_BINS, MIN_BINS);
    const struct rect axis = rect_take_bottom(&area, area.height > 1);
    const struct rect counts = rect_take_left(&area, AXIS_COLUMNS);
    for (int row = 0; row < counts.height; row++) {
        struct pen pen = pen_at(canvas, counts, row);
        pen_put_right(&pen, ROLE_BORDER, row == 0 ? "┤" : "│");
        if (row == 0)
            pen_put_right(&pen, ROLE_AXIS, "%llu", (unsigned long long)max);
        else if (row == counts.height - 1)
            pen_put_right(&pen, ROLE_AXIS, "log");
    }
    double heights[2 * CANVAS_MAX_COLUMNS];
    const int dots = 2 * area.width;
    for (int dot = 0; dot < dots; dot++) {
        const int first = dot * bins / dots;
        uint64_t count = 0;
        for (int bin = first; bin < MAX((dot + 1) * bins / dots, first + 1); bin++)
            if (bin >= MARGIN_BINS && bin - MARGIN_BINS < LATENCY_BINS)
                count = MAX(count, latency->bins[bin - MARGIN_BINS]);
        heights[dot] = count ? log(2.0 * (double)count) / log(2.0 * (double)max) : (double)NAN;
    }
    plot_fill(&(struct plot){canvas, area, app->graph}, heights, ramp_of(latency->spec.direction));
    draw_time_axis(canvas, (struct rect){area.x, axis.y, area.width, axis.height},
                   latency->first_bin - MARGIN_BINS, bins);
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    const uint64_t shown = settings_directions(&app->settings) & DIRECTIONS_ALL;
    if (!panel_open_selected(canvas, app, &body))
        return 0;
    int slot = 0;
    FOR_EACH_BIT (direction, shown) {
        const struct latency *latency =
            &app->feed.model.gpus[app->settings.gpu]->latency[direction];
        struct rect area = layout_row(body, slot++, bit_count(shown));
        struct pen heading = panel_direction_heading(canvas, &area, (enum direction)direction);
        if (!latency->copies) {
            pen_put(&heading, ROLE_DIM, "  %s", app_absence(app));
            continue;
        }
        draw_heading(&heading, latency);
        draw_histogram(canvas, app, area, latency);
    }
    return 0;
}

const struct view latency_view = {
    .title = "Latency",
    .draw = draw,
    .about = "Single copies, from the call until the wait returns",
    .measures = true,
    .experiment = EXPERIMENT_LATENCY,
    .settings_keys = "m+del",
    .needs_gpu = true,
    .has_panels = true,
};
