#include "tui/widgets/panel.h"

#include "engine/doctor/glance.h"
#include "tui/widgets/graph.h"

#include <math.h>

static void put_title_part(struct pen *pen, int style, const char *text, bool right)
{
    if (text_length(text) + 3 > pen_room(pen))
        return;
    *(right ? &pen->end : &pen->x) += right ? -1 : 1;
    (right ? pen_put_right : pen_put)(pen, style, " %s ", text);
}

static struct label others_on(const struct process_list *list, const struct process *first)
{
    return label("with %s%s",
                 first->ours      ? "the load"
                 : first->name[0] ? first->name
                                  : process_name(first).text,
                 list->count > 1 ? label(" +%d", list->count - 1).text : "");
}

static void put_readings(struct pen *pen, const struct app *app, int index, bool past)
{
    const struct gpu_model *gpu = app->feed.model.gpus[index];
    const struct telemetry *now = &gpu->telemetry;
    const struct process_list others =
        past_processes(&app->feed.model, index, past ? app->cursor_ns : NEVER);
    const double power_w = past ? graph_value(app, index, SERIES_POWER) : now->power_w;
    const double core_mhz = past ? graph_value(app, index, SERIES_CLOCK) : now->core_mhz;
    if (gpu->throttling && !past)
        put_title_part(pen, ROLE_WARNING + BOLD, "throttled", true);
    else if (now->throttles == BIT(THROTTLE_POWER_CAP) && !past)
        put_title_part(pen, ROLE_DIM, "at its power cap", true);
    const struct process *busiest = past ? NULL : others_busiest(&gpu->others, &others);
    const struct process *first = busiest ? busiest : others.items;
    if (others.count)
        put_title_part(pen, first->graphics ? ROLE_DIM : ROLE_MARKER,
                       others_on(&others, first).text, true);
    /* No history is kept of the temperature. */
    if (!isnan(power_w))
        put_title_part(pen, ROLE_DIM,
                       past || isnan(now->temperature_c)
                           ? label("%.0f W", power_w).text
                           : label("%.0f °C  %.0f W", now->temperature_c, power_w).text,
                       true);
    if (bit_count(app->feed.model.machine.nodes) > 1 && gpu->info.node >= 0)
        put_title_part(pen, ROLE_DIM, label("node %d", gpu->info.node).text, false);
    if (!isnan(core_mhz))
        put_title_part(pen, ROLE_DIM, label("%.0f MHz", core_mhz).text, true);
}

struct rect panel_open(struct canvas *canvas, const struct app *app, struct rect area, int index)
{
    const struct model *model = &app->feed.model;
    const struct gpu_model *gpu = model->gpus[index];
    const bool selected = index == app->settings.gpu;
    const struct rect inside = canvas_box(canvas, area, selected ? ROLE_FOCUS : ROLE_BORDER);
    canvas_add_hit(canvas, (struct hit){area, .gpu = index});
    struct pen pen = pen_on_border(canvas, area, 0);
    const bool marked = selected && bit_count(model->gpu_set) > 1;
    pen_put(&pen, (marked ? ROLE_SELECTED : ROLE_TITLE) + BOLD, " GPU %d ", index);
    pen_put(&pen, ROLE_TITLE + BOLD, "%s%s ", marked ? " " : "", gpu_short_name(&gpu->info));
    const bool short_of_best =
        link_ceiling_gb_per_s(gpu_link(gpu)) < link_ceiling_gb_per_s(gpu->info.card_link);
    const bool faulty =
        glance_due_gb_per_s(model, index, DIRECTION_H2D) > gpu_ceiling_gb_per_s(gpu, DIRECTION_H2D);
    const bool past = app->cursor_ns >= 0;
    struct label link;
    if (!past || !past_link_differs(model, index, app->cursor_ns, &link))
        put_title_part(&pen,
                       faulty          ? ROLE_BAD + BOLD
                       : short_of_best ? ROLE_WARNING
                                       : ROLE_TEXT,
                       gpu_attachment_name(gpu).text, false);
    else if (link.text[0])
        put_title_part(&pen, ROLE_TEXT, link.text, false);
    if (model->settings.pace == PACE_AUTO && model_is_live(model, index) && !past &&
        model_pace(model, index) == PACE_GENTLE)
        put_title_part(&pen, ROLE_MARKER, "gentle pace", false);
    put_readings(&pen, app, index, past);
    return inside;
}

bool panel_tell_failure(struct canvas *canvas, const struct app *app, struct rect inside, int gpu)
{
    const struct status *status = &app->feed.model.gpus[gpu]->status;
    if (status->state != GPU_FAILED)
        return false;
    const bool spared = status->fault.kind == FAULT_NEARLY_FULL;
    struct rect area = rect_inset(inside, MAX((inside.width - 64) / 2, 1), 0);
    rect_take_top(&area, (area.height - 5) / 2);
    rect_take_top(&area, pen_paragraph(canvas, area, (spared ? ROLE_WARNING : ROLE_BAD) + BOLD,
                                       text_sentence(status->fault.cause).text));
    rect_take_top(&area, pen_paragraph(canvas, area, ROLE_TEXT, status->fault.next_step));
    struct pen pen = pen_at(canvas, area, 1);
    if (feed_takes_requests(&app->feed))
        pen_key(&pen, spared ? "Enter" : "Ctrl-R", spared ? "Enter" : "Ctrl-R", ROLE_TEXT,
                spared ? "use it anyway" : "try again");
    return true;
}

bool panel_open_selected(struct canvas *canvas, const struct app *app, struct rect *area)
{
    const int gpu = app->settings.gpu;
    *area = panel_open(canvas, app, *area, gpu);
    if (panel_tell_failure(canvas, app, *area, gpu))
        return false;
    *area = rect_inset(*area, 1, 0);
    return true;
}

void panel_answer(struct canvas *canvas, struct rect *area, int style, const char *format, ...)
{
    struct sentence answer;
    FORMAT_INTO(answer.text, sizeof answer.text, format);
    pen_paragraph(canvas, rect_take_top(area, area->height >= 12 ? 2 : 0), style, answer.text);
}

struct pen panel_direction_heading(struct canvas *canvas, struct rect *area,
                                   enum direction direction)
{
    struct pen pen = pen_at(canvas, rect_take_top(area, 1), 0);
    pen_put(&pen, (int)role_of(ramp_of(direction), 1) + BOLD, "%s", direction_title(direction));
    if (area->width >= 72)
        pen_put(&pen, ROLE_DIM, "  %s%s", HELP_OF(directions, direction),
                direction == DIRECTION_BOTH ? " " : "");
    return pen;
}
