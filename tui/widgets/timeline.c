#include "tui/widgets/timeline.h"

#include <string.h>

#define LOAD_PREFIX "load: "

struct window window_for(const struct app *app, int columns)
{
    const int64_t dot_ns = app_dot_ns(app);
    const int64_t span_ns = 2 * dot_ns * columns;
    int64_t end_ns = app->feed.model.now_ns;
    if (app->cursor_ns >= 0)
        end_ns = MIN(end_ns, app->cursor_ns + span_ns * 9 / 10);
    return (struct window){(end_ns / dot_ns + 1) * dot_ns - span_ns, dot_ns, columns};
}

int window_column(const struct window *window, int64_t time_ns)
{
    const int64_t column =
        time_ns < window->first_ns ? -1 : (time_ns - window->first_ns) / (2 * window->dot_ns);
    return (int)MIN(column, window->columns);
}

static struct label without_prefixes(const char *names)
{
    struct label brief = {""};
    const char *prefix = NULL;
    for (; (prefix = strstr(names, LOAD_PREFIX)); names = prefix + strlen(LOAD_PREFIX))
        text_append(brief.text, sizeof brief.text, "%.*s", (int)(prefix - names), names);
    text_append(brief.text, sizeof brief.text, "%s", names);
    return brief;
}

/* Writes a marker and its name at column `x`, whole or not at all. The name goes to the right or
 * else to the left, provided that it stays 4 columns clear of the earlier marker at `before_x`.
 * Markers are drawn from right to left, so the pen's end moves to the leftmost column used. */
static bool put_named(struct pen *pen, int x, int before_x, const char *name)
{
    enum { CLEARANCE_COLUMNS = 4 };
    const struct label brief = without_prefixes(name);
    struct pen right = {pen->canvas, x, pen->y, pen->end};
    if (pen_put(&right, ROLE_MARKER, "▲ %s ", name) || pen_put(&right, ROLE_MARKER, "▲%s ", name) ||
        pen_put(&right, ROLE_MARKER, "▲ %s ", brief.text)) {
        pen->end = x;
        return true;
    }
    struct pen left = {pen->canvas, MAX(MIN(before_x + CLEARANCE_COLUMNS, x), pen->x), pen->y,
                       x + 1};
    if (!pen_put_right(&left, ROLE_MARKER, " %s ▲", name) &&
        !pen_put_right(&left, ROLE_MARKER, " %s ▲", brief.text))
        return false;
    pen->end = left.end;
    return true;
}

/* A list of names that is too long loses its oldest, since the newest says what the graph shows
 * from there on. */
static void put_marker(struct pen *pen, int x, int before_x, const char *names)
{
    if (put_named(pen, x, before_x, names))
        return;
    for (const char *rest = names; (rest = strstr(rest, ", ")); rest++)
        if (put_named(pen, x, before_x, label("…%s", rest + 1).text))
            return;
    struct pen bare = {pen->canvas, pen->x, pen->y, x + 1};
    pen_put_right(&bare, ROLE_MARKER, "▲");
    pen->end = bare.end;
}

/* A change of pace would crowd out the name of the program that caused it. */
static bool follows_a_program(const struct model *model, size_t age)
{
    const struct marker *marker = model_marker(model, age);
    const struct marker *before = model_marker(model, age + 1);
    return marker->kind == MARKER_PACE && before && before->gpu == marker->gpu &&
           (before->kind == MARKER_ARRIVAL || before->kind == MARKER_DEPARTURE) &&
           marker->time_ns - before->time_ns < 4 * NS_PER_S;
}

/* Markers that are too close for a name each share one label, which starts at the first of them. */
void timeline_draw_markers(struct canvas *canvas, const struct app *app, struct rect row, int gpu)
{
    const struct window window = window_for(app, row.width);
    struct pen pen = pen_at(canvas, row, 0);
    const struct marker *marker = NULL;
    struct label names = {""};
    int x = 0;
    for (size_t age = 0;
         (marker = model_marker(&app->feed.model, age)) && marker->time_ns >= window.first_ns;
         age++) {
        const int before_x = row.x + window_column(&window, marker->time_ns);
        if ((marker->gpu >= 0 && marker->gpu != gpu) || before_x >= pen.end ||
            follows_a_program(&app->feed.model, age))
            continue;
        const bool crowded = names.text[0] && x - before_x < text_length(marker->label) + 3;
        const struct label joined = label("%s, %s", marker->label, names.text);
        if (crowded && text_length(joined.text) <= row.width / 2) {
            names = joined;
        } else if (!crowded) {
            if (names.text[0])
                put_marker(&pen, x, before_x + text_length(marker->label), names.text);
            names = label("%s", marker->label);
        } else {
            continue;
        }
        x = before_x;
    }
    if (names.text[0])
        put_marker(&pen, x, -1, names.text);
}

void timeline_draw_times(struct canvas *canvas, const struct app *app, struct rect row)
{
    static const int steps_s[] = {1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200};
    const struct window window = window_for(app, row.width);
    const int64_t now_ns = app->feed.model.now_ns;
    size_t step = 0;
    while (step + 1 < COUNT_OF(steps_s) && steps_s[step] * NS_PER_S < 2 * window.dot_ns * 18)
        step++;
    struct pen pen = pen_at(canvas, row, 0);
    if (window_column(&window, now_ns) < row.width)
        pen_put_right(&pen, ROLE_AXIS, " now ");
    const int64_t edge_ns = (now_ns / window.dot_ns + 1) * window.dot_ns;
    for (int ago_s = steps_s[step]; edge_ns - ago_s * NS_PER_S > window.first_ns;
         ago_s += steps_s[step]) {
        const struct label text =
            steps_s[step] < 60 ? label(" -%d s ", ago_s) : label(" -%d min ", ago_s / 60);
        const int length = text_length(text.text);
        const int end = row.x + window_column(&window, edge_ns - ago_s * NS_PER_S) + length / 2;
        if (end < pen.end) {
            pen.end = end;
            pen_put_right(&pen, ROLE_AXIS, "%s", text.text);
        }
    }
}
