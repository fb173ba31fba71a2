#include "tui/widgets/scope.h"

#include "tui/widgets/plot.h"

#include <math.h>

/* How much of the window comes before the trigger. */
#define LEAD_SHARE 0.04

static double end_of(const struct stall *stall)
{
    return (double)stall->at_us + stall->length_us;
}

/* Of the long stalls in one period, the one after the longest quiet is where a frame begins. */
static double find_trigger_us(const struct sweep *sweep, const struct stalls *stalls,
                              double from_us)
{
    double trigger_us = NAN;
    double first_us = NAN;
    double longest_quiet_us = -1;
    double quiet_since_us = 0;
    FOR_EACH (const struct stall, stall, sweep->stalls, sweep->count) {
        if (1e3 * stall->length_us < stalls->median_ns / 2)
            continue;
        const double quiet_us = stall->at_us - quiet_since_us;
        const bool known = quiet_since_us > 0 && stall->at_us >= from_us;
        quiet_since_us = end_of(stall);
        first_us = known && isnan(first_us) ? stall->at_us : first_us;
        if (known && !(1e3 * (stall->at_us - first_us) >= 0.85 * stalls->period_ns) &&
            quiet_us > longest_quiet_us) {
            trigger_us = stall->at_us;
            longest_quiet_us = quiet_us;
        }
    }
    return trigger_us;
}

struct scope scope_trigger(const struct sweep_log *log, double span_us)
{
    const struct sweep *sweep = &log->sweeps[0];
    struct scope scope = {sweep, 0, span_us, NAN, log->recent.period_ns / 1e3};
    if (!isnan(scope.period_us))
        scope.trigger_us = find_trigger_us(sweep, &log->recent, LEAD_SHARE * span_us);
    const struct stall *longest = sweep->stalls;
    FOR_EACH (const struct stall, stall, sweep->stalls, sweep->count)
        longest = stall->length_us > longest->length_us ? stall : longest;
    if (!isnan(scope.trigger_us))
        scope.from_us = scope.trigger_us - LEAD_SHARE * span_us;
    else if (sweep->count)
        scope.from_us =
            fmax(fmin(longest->at_us - span_us / 4, (double)sweep->elapsed_ns / 1e3 - span_us), 0);
    while (scope.first < sweep->count && end_of(&sweep->stalls[scope.first]) <= scope.from_us)
        scope.first++;
    while (scope.first + scope.count < sweep->count &&
           sweep->stalls[scope.first + scope.count].at_us < scope.from_us + span_us)
        scope.count++;
    return scope;
}

static double stalled_share(const struct scope *scope, double from_us, double span_us)
{
    double stalled_us = 0;
    for (int i = scope->first; i < scope->first + scope->count; i++) {
        const struct stall *stall = &scope->sweep->stalls[i];
        stalled_us += fmax(fmin(end_of(stall), from_us + span_us) - fmax(stall->at_us, from_us), 0);
    }
    return fmin(stalled_us / span_us, 1);
}

static int column_of(const struct scope *scope, int columns, double time_us)
{
    return (int)CLAMP(floor((time_us - scope->from_us) / scope->span_us * columns), -1, columns);
}

/* A bar under each stall. Its length goes in the gap that it leaves in the trace or, for a long
 * stall in too narrow a gap, beside the bar. */
static void draw_marks(const struct plot *plot, int y, const struct scope *scope, int chosen)
{
    const struct rect area = plot->area;
    const double column_us = scope->span_us / area.width;
    int32_t longest_us = 0;
    for (int i = scope->first; i < scope->first + scope->count; i++)
        longest_us = MAX(longest_us, scope->sweep->stalls[i].length_us);
    for (int i = scope->first; i < scope->first + scope->count; i++) {
        const struct stall *stall = &scope->sweep->stalls[i];
        const double inset_us = fmin(column_us, stall->length_us) / 2;
        const int left =
            CLAMP(column_of(scope, area.width, stall->at_us + inset_us), 0, area.width - 1);
        const int right =
            CLAMP(column_of(scope, area.width, end_of(stall) - inset_us), left, area.width - 1);
        const int next = i + 1 < scope->first + scope->count
                             ? column_of(scope, area.width, stall[1].at_us)
                             : area.width + 1;
        const int style = i == chosen ? ROLE_TITLE + BOLD : ROLE_BAD;
        for (int x = left; x <= right; x++)
            canvas_put(plot->canvas, area.x + x, y, U'━', style);
        const struct label text = stall_time(1e3 * stall->length_us);
        const int digits = text_length(text.text) - text_length(" ms");
        const int gap = right - left + 1;
        const int length = gap > digits + 4 ? digits + 3 : digits;
        struct pen inside = {plot->canvas, area.x + left + (gap - length) / 2,
                             area.y + (area.height - 1) / 2, area.x + area.width};
        struct pen beside = {plot->canvas, area.x + right + 2, y,
                             area.x + MIN(next - 1, area.width)};
        if (gap > digits && area.height > 1)
            pen_put(&inside, style | BOLD, "%.*s", length, text.text);
        else if (stall->length_us > longest_us / 2 && beside.x < beside.end)
            pen_put(&beside, ROLE_DIM, "%s", text.text);
    }
}

void scope_draw(struct canvas *canvas, const struct app *app, struct rect area,
                const struct scope *scope, int chosen)
{
    const struct sweep *sweep = scope->sweep;
    const struct rect marks = rect_take_bottom(&area, area.height > 1);
    const double rate = (double)sweep->tick_bytes / (double)sweep->tick_ns;
    const struct plot plot = {canvas, plot_axis(canvas, area, rate_in(rate, app->unit)),
                              app->graph};
    if (plot.area.width == 0)
        return;
    const double dot_us = scope->span_us / (2 * plot.area.width);
    double heights[2 * CANVAS_MAX_COLUMNS];
    for (int dot = 0; dot < 2 * plot.area.width; dot++) {
        const double from_us = scope->from_us + dot * dot_us;
        heights[dot] = 1e3 * from_us < (double)sweep->elapsed_ns
                           ? 1 - stalled_share(scope, from_us, dot_us)
                           : (double)NAN;
    }
    plot_fill(&plot, heights, ramp_of(sweep->direction));
    if (chosen >= 0) {
        const struct stall *stall = &sweep->stalls[chosen];
        const int column = column_of(scope, plot.area.width, stall->at_us + stall->length_us / 2.0);
        plot_upright(&plot, CLAMP(column, 0, plot.area.width - 1), ROLE_TITLE, true);
    }
    if (marks.height)
        draw_marks(&plot, marks.y, scope, chosen);
}

void scope_draw_period(struct canvas *canvas, struct rect row, const struct scope *scope)
{
    if (isnan(scope->trigger_us) || row.height == 0)
        return;
    const int left = column_of(scope, row.width, scope->trigger_us);
    const int right = column_of(scope, row.width, scope->trigger_us + scope->period_us);
    const struct label text = label(" %s ", stall_time(1e3 * scope->period_us).text);
    for (int x = MAX(left, 0); x <= MIN(right, row.width - 1); x++)
        canvas_put(canvas, row.x + x, row.y,
                   x == left    ? U'├'
                   : x == right ? U'┤'
                                : U'─',
                   ROLE_MARKER);
    struct pen pen = pen_at(canvas, row, 0);
    const int spare = right - left - 1 - text_length(text.text);
    pen.x += spare >= 0 ? left + 1 + spare / 2 : right + 1;
    pen_put(&pen, ROLE_MARKER + BOLD, "%s", text.text);
}

void scope_draw_times(struct canvas *canvas, struct rect row, double span_us)
{
    const int ticks = row.width >= 120 ? 10 : 5;
    struct pen pen = pen_at(canvas, row, 0);
    for (int tick = ticks; tick >= 0; tick--) {
        const struct label text = label(" %g%s ", span_us * tick / ticks / 1e3, tick ? " ms" : "");
        const int end =
            row.x + MIN(row.width * tick / ticks + text_length(text.text) / 2 + !tick, row.width);
        pen.x = row.x - 1;
        if (end <= pen.end) {
            pen.end = end;
            pen_put_right(&pen, ROLE_AXIS, "%s", text.text);
        }
    }
}
