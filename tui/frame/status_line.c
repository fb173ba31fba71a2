#include "tui/frame/frame.h"

#include "engine/model/explain.h"
#include "tui/views/view.h"

#include <stdlib.h>
#include <string.h>

struct status_line {
    int style;
    char text[640];
};

PRINTF_LIKE(2) static struct status_line line_of(int style, const char *format, ...)
{
    struct status_line line = {style};
    FORMAT_INTO(line.text, sizeof line.text, format);
    return line;
}

static struct status_line fault_line(const struct fault *fault, const char *ending)
{
    return line_of(fault->kind == FAULT_NONE ? ROLE_MARKER : ROLE_WARNING, "%s %s%s",
                   text_sentence(fault->cause).text, fault->next_step, ending);
}

static struct status_line cursor_line(const struct app *app)
{
    const struct model *model = &app->feed.model;
    const int64_t reach_ns = 2 * app_dot_ns(app);
    const struct settings *then = NULL;
    char nearby[200] = "";
    const struct marker *marker = NULL;
    for (size_t age = 0; (marker = model_marker(model, age)); age++) {
        if (!then && marker->time_ns <= app->cursor_ns)
            then = &marker->settings;
        if (llabs(marker->time_ns - app->cursor_ns) <= reach_ns &&
            (marker->gpu < 0 || marker->gpu == app->settings.gpu))
            text_append(nearby, sizeof nearby, "; %s",
                        marker->kind == MARKER_SETTING ? label("▲ %s", marker->label).text
                                                       : marker->clause);
    }
    struct status_line line = line_of(ROLE_TITLE, "At %s.%d", format_clock(app->cursor_ns).text,
                                      (int)(app->cursor_ns % NS_PER_S / (100 * NS_PER_MS)));
    if (then) {
        const struct copy_spec spec = copy_spec_from(then, DIRECTION_BOTH);
        const struct label notes = copy_spec_notes(&spec);
        text_append(line.text, sizeof line.text, ": %s, %s%s%s",
                    NAME_OF(memory_kinds, then->memory), format_size(then->size_bytes).text,
                    notes.text[0] ? ", " : "", notes.text);
    }
    text_append(line.text, sizeof line.text, "%s. Escape returns to now.", nearby);
    return line;
}

/* Auto pace says why it is gentle for as long as it is, and why it is full again for a while. */
static void tell_pace(const struct app *app, struct status_line *line)
{
    const struct model *model = &app->feed.model;
    int index = app->settings.gpu;
    FOR_EACH_BIT (other, model->gpu_set)
        if (model_pace(model, index) == PACE_FULL && model_pace(model, other) == PACE_GENTLE)
            index = other;
    const struct gpu_model *gpu = model->gpus[index];
    if (!gpu || model->settings.pace != PACE_AUTO ||
        (gpu->pace.pace == PACE_FULL && !notice_is_fresh(model, gpu->paced_ns)))
        return;
    if (!line->text[0])
        line->style = ROLE_MARKER;
    text_append(line->text, sizeof line->text, " %s pace%s, since %s.",
                gpu->pace.pace == PACE_FULL ? "Full" : "Gentle",
                bit_count(model->gpu_set) > 1 ? label(" on GPU %d", index).text : "",
                pace_reason_clause(&gpu->pace).text);
}

static struct status_line status_of(const struct app *app)
{
    const struct model *model = &app->feed.model;
    const struct gpu_model *gpu = model->gpus[app->settings.gpu];
    const bool live = view_of(app)->has_time_axis;
    const int failed = bit_next(model->gpu_set & ~model_working_gpus(model), 0);
    if (app->typing)
        return line_of(ROLE_TITLE, "Size, such as 4096, 64M or 1.5G: %s_", app->typed);
    if (app->clock_ns < app->message_until_ns)
        return line_of(app->message_role, "%s", app->message);
    if (app->program_terminal.awaits_input)
        return line_of(ROLE_WARNING + BOLD,
                       "The program wants input. Press q to leave this screen, then answer it.");
    if (app->clock_ns < app->banner_until_ns)
        return fault_line(&app->outcome.warning, " This is the demo.");
    if (app->feed.source->fault.kind != FAULT_NONE)
        return line_of(ROLE_BAD, "%s", app->feed.source->fault.cause);
    if (live && app->cursor_ns >= 0)
        return cursor_line(app);
    if (notice_is_fresh(model, model->notice_ns))
        return fault_line(&model->notice, "");
    if (gpu && !live && notice_is_fresh(model, gpu->notice_ns))
        return fault_line(&gpu->notice, "");
    if (gpu && notice_is_fresh(model, gpu->notice_ns) && gpu->notice.next_step[0])
        return line_of(ROLE_WARNING, "%s", gpu->notice.next_step);
    if (failed >= 0 && !view_of(app)->has_panels && !model->trace)
        return line_of(ROLE_BAD, "GPU %d: %s.%s", failed, model->gpus[failed]->status.fault.cause,
                       feed_takes_requests(&app->feed) ? " Ctrl-R tries again." : "");

    struct status_line line = {ROLE_TITLE, ""};
    if (live && app->overlay != OVERLAY_PICKER) {
        explain_latest(model, line.text, sizeof line.text);
        tell_pace(app, &line);
    }
    return line;
}

void status_line_draw(struct canvas *canvas, const struct app *app, struct rect *body)
{
    struct status_line line = status_of(app);
    const char *text = text_trim(line.text);
    const int max_rows = body->height >= 20 ? 3 : 1;
    int rows = 0;
    for (const char *rest = text; *rest && rows < max_rows; rows++) {
        rest += text_line_bytes(rest, body->width - 2);
        rest += strspn(rest, " ");
    }
    struct rect area = rect_inset(rect_take_bottom(body, MAX(rows, 1)), 1, 0);
    enum { HINT_COLUMNS = 14 };
    if (text_length(text) + 2 + HINT_COLUMNS <= area.width) {
        struct pen pen = pen_at(canvas, rect_take_right(&area, HINT_COLUMNS), area.height - 1);
        pen_key(&pen, "?", "?", ROLE_DIM, "help");
        pen.x += 2;
        pen_key(&pen, "q", "q", ROLE_DIM, "quit");
        rect_take_right(&area, 2);
    }
    if (text[0])
        pen_paragraph(canvas, area, line.style, text);
    else
        hints_draw(pen_at(canvas, area, 0), app);
}
