#include "tui/widgets/programs.h"

#include <math.h>

static void draw_program(struct pen *pen, const struct gpu_model *gpu,
                         const struct process *process, bool past)
{
    const struct process *use = past ? NULL : process_find(&gpu->others.use, process->pid);
    const double percent = past ? (double)NAN : others_use_percent(&gpu->others, process->pid);
    pen_put_right(pen, ROLE_DIM, "%9s",
                  use && use->memory_bytes ? format_amount(use->memory_bytes).text : "");
    pen_put_right(pen, percent >= 1 ? ROLE_MARKER + BOLD : ROLE_DIM, "%5s",
                  isnan(percent) ? "" : label("%.0f%%", percent).text);
    if (pen_room(pen) >= 30)
        pen_put_right(pen, ROLE_DIM, " %-8s", process->graphics ? "graphics" : "compute");
    pen_put(pen, ROLE_DIM, "%7d ", process->pid);
    pen_prose(pen, ROLE_TEXT, process->ours ? "the load" : process->name);
}

void programs_draw(struct canvas *canvas, const struct app *app, struct rect area, int index)
{
    const struct gpu_model *gpu = app->feed.model.gpus[index];
    const bool past = app->cursor_ns >= 0;
    const struct process_list then =
        past_processes(&app->feed.model, index, past ? app->cursor_ns : NEVER);
    const struct process_list *list = &then;
    const struct rect inside = rect_inset(canvas_box(canvas, area, ROLE_BORDER), 1, 0);
    struct pen pen = pen_on_border(canvas, area, 0);
    pen_put(&pen, ROLE_TITLE + BOLD, " Programs%s ",
            bit_count(app->feed.model.gpu_set) > 1 ? label(" on GPU %d", index).text : "");
    if (list->count > inside.height)
        pen_put_right(&pen, ROLE_DIM, " %d more ", list->count - inside.height);
    if (list->count == 0)
        pen_paragraph(canvas, inside, ROLE_DIM,
                      list->known ? "No other program is in sight."
                                  : "The driver does not list them here.");
    double percents[PROCESS_MAX];
    for (int i = 0; i < list->count; i++)
        percents[i] = fmax(others_use_percent(&gpu->others, list->items[i].pid), 0);
    for (int i = 0; i < list->count; i++) {
        int row = 0;
        for (int k = 0; k < list->count; k++)
            row += percents[k] > percents[i] || (percents[k] == percents[i] && k < i);
        pen = pen_at(canvas, inside, row);
        if (row < inside.height)
            draw_program(&pen, gpu, &list->items[i], past);
    }
}
