#include "tui/widgets/panel.h"

#include <math.h>

static void put_title_part(struct pen *pen, int style, const char *text, bool right)
{
    if (text_length(text) + 3 > pen_room(pen))
        return;
    *(right ? &pen->end : &pen->x) += right ? -1 : 1;
    (right ? pen_put_right : pen_put)(pen, style, " %s ", text);
}

static struct label others_on(const struct gpu_model *gpu)
{
    const struct process_list *list = &gpu->processes;
    if (list->count == 0)
        return (struct label){""};
    const struct process *first = &list->items[0];
    return label("with %s%s",
                 first->ours      ? "the load"
                 : first->name[0] ? first->name
                                  : process_name(first).text,
                 list->count > 1 ? label(" +%d", list->count - 1).text : "");
}

struct rect panel_open(struct canvas *canvas, const struct app *app, struct rect area, int index)
{
    const struct model *model = &app->feed.model;
    const struct gpu_model *gpu = model->gpus[index];
    const struct telemetry *now = &gpu->telemetry;
    const bool selected = index == app->settings.gpu;
    const struct rect inside = canvas_box(canvas, area, selected ? ROLE_FOCUS : ROLE_BORDER);
    canvas_add_hit(canvas, (struct hit){area, .gpu = index});
    struct pen pen = pen_on_border(canvas, area, 0);
    const bool marked = selected && bit_count(model->gpu_set) > 1;
    pen_put(&pen, (marked ? ROLE_SELECTED : ROLE_TITLE) + BOLD, " GPU %d ", index);
    pen_put(&pen, ROLE_TITLE + BOLD, "%s%s ", marked ? " " : "", gpu_short_name(&gpu->info));
    const bool short_of_best =
        link_ceiling_gb_per_s(gpu_link(gpu)) < link_ceiling_gb_per_s(gpu->info.card_link);
    put_title_part(&pen, short_of_best ? ROLE_WARNING : ROLE_TEXT, gpu_attachment_name(gpu).text,
                   false);
    if (gpu->throttling)
        put_title_part(&pen, ROLE_WARNING + BOLD, "throttled", true);
    if (gpu->processes.count)
        put_title_part(&pen, gpu->processes.items[0].graphics ? ROLE_DIM : ROLE_MARKER,
                       others_on(gpu).text, true);
    if (!isnan(now->temperature_c + now->power_w))
        put_title_part(&pen, ROLE_DIM,
                       label("%.0f °C  %.0f W", now->temperature_c, now->power_w).text, true);
    if (bit_count(model->machine.nodes) > 1 && gpu->info.node >= 0)
        put_title_part(&pen, ROLE_DIM, label("node %d", gpu->info.node).text, false);
    if (!isnan(now->core_mhz))
        put_title_part(&pen, ROLE_DIM, label("%.0f MHz", now->core_mhz).text, true);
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

void panel_answer(struct canvas *canvas, struct rect *area, int style, const char *sentence)
{
    pen_paragraph(canvas, rect_take_top(area, area->height >= 12 ? 2 : 0), style, sentence);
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
