#include "tui/actions.h"
#include "tui/command_line.h"
#include "tui/layout.h"
#include "tui/views/view.h"
#include "tui/widgets/sheet.h"

#include <math.h>

/* Clears outwards from a cell to the end of its word, so that no part of a number is left showing.
 */
static void clear_word(struct canvas *canvas, int x, int y, int step)
{
    for (const struct cell *cell;
         (cell = canvas_at(canvas, x, y)) && cell->is_text && cell->character != ' '; x += step)
        canvas_clear(canvas, (struct rect){x, y, 1, 1});
}

/* The view stands back behind it, or is hidden if only scraps of it would show. */
static struct sheet open_centred(struct canvas *canvas, const struct app *app, struct rect body,
                                 int width, int lines, const char *title)
{
    enum { SCRAP_COLUMNS = 6 };
    struct rect area = rect_inset(body, MAX((body.width - width) / 2, 0), 0);
    rect_take_top(&area, (body.height - lines - 2) / 2);
    area.height = MIN(area.height, lines + 2);
    for (int i = 0; i < body.width * body.height; i++) {
        struct cell *cell = canvas_at(canvas, body.x + i % body.width, body.y + i / body.width);
        cell->role = ROLE_BORDER;
        cell->bold = false;
    }
    canvas_clear(canvas, area.x - body.x < SCRAP_COLUMNS ? body : rect_inset(area, -1, 0));
    for (int y = area.y; y < area.y + area.height; y++) {
        clear_word(canvas, area.x - 2, y, -1);
        clear_word(canvas, area.x + area.width + 1, y, 1);
    }
    canvas_add_hit(canvas, (struct hit){body, "Escape", -1});
    return sheet_open(canvas, area, title, app->scroll);
}

static int draw_help(struct canvas *canvas, const struct app *app, struct rect body)
{
    enum { ENTRY_COLUMNS = 38 };
    const int columns = body.width >= 2 * ENTRY_COLUMNS + 4 ? 2 : 1;
    const int rows = ((int)action_count + columns - 1) / columns;
    struct sheet sheet = open_centred(canvas, app, body, columns * (ENTRY_COLUMNS + 4) + 4,
                                      rows + 4 - columns, "Keys");
    int key_columns[2] = {0};
    for (int i = 0; i < (int)action_count; i++)
        key_columns[i / rows] =
            MAX(key_columns[i / rows], text_length(action_keys(&actions[i]).text) + 2);
    for (int row = 0; row < rows; row++) {
        const struct pen line = sheet_line(&sheet);
        for (int i = row; i < (int)action_count; i += rows) {
            const struct rect cell = layout_column(sheet.inside, i / rows, columns);
            struct pen pen = {line.canvas, cell.x, line.y, cell.x + cell.width};
            pen_put(&pen, ROLE_KEY + BOLD, "%-*s", key_columns[i / rows],
                    action_keys(&actions[i]).text);
            pen_prose(&pen, ROLE_TEXT, actions[i].help);
        }
    }
    sheet_line(&sheet);
    sheet_paragraph(&sheet, 0, "", ROLE_DIM,
                    "A capital letter cycles backwards. Click a tab, setting, GPU or graph.");
    return sheet_close(&sheet);
}

static struct label reading(double value, const char *unit)
{
    return isnan(value) ? label("unknown") : label("%.0f%s", value, unit);
}

static int draw_details(struct canvas *canvas, const struct app *app, struct rect body)
{
    const struct model *model = &app->feed.model;
    const struct gpu_model *gpu = model->gpus[app->settings.gpu];
    const struct telemetry *now = &gpu->telemetry;
    const struct buffers *buffers = &gpu->buffers;
    const struct {
        const char *name;
        struct label value;
    } rows[] = {
        {"card", label("%s, %s", gpu->info.name, gpu->info.pci)},
        {"UUID", label("%s", gpu->info.uuid)},
        {"driver",
         label("%s, CUDA %d.%d", model->machine.driver[0] ? model->machine.driver : "unknown",
               model->machine.cuda_version / 1000, model->machine.cuda_version % 1000 / 10)},
        {"link", label("%s while copying, %s now", link_name(gpu_link(gpu)).text,
                       link_name(now->link).text)},
        {"at most", label("%s for the card, %s in this slot", link_name(gpu->info.card_link).text,
                          link_name(gpu->info.system_link).text)},
        {"traffic", label("%s in, %s out", format_traffic(now->to_gpu_gb_per_s, app->unit).text,
                          format_traffic(now->from_gpu_gb_per_s, app->unit).text)},
        {"replays", reading(now->replays, "")},
        {"utilisation",
         label("%s, our copies included", reading(now->utilisation_percent, "%").text)},
        {"clocks", label("core %s, memory %s", reading(now->core_mhz, " MHz").text,
                         reading(now->memory_mhz, " MHz").text)},
        {"power", label("%s of %s", reading(now->power_w, " W").text,
                        reading(now->power_limit_w, " W").text)},
        {"temperature", reading(now->temperature_c, " °C")},
        {"throttled by", now->throttles ? throttles_name(now->throttles)
                                        : label(now->throttles_known ? "nothing" : "unknown")},
        {"memory",
         label("%s free of %s",
               isnan(now->free_bytes) ? "unknown" : format_amount((uint64_t)now->free_bytes).text,
               format_amount(gpu->info.memory_bytes).text)},
        {"our buffers",
         label("%s on the GPU, %s on the host%s", format_amount(buffers->gpu_bytes).text,
               format_amount(buffers->host_bytes).text,
               buffers->node < 0 ? "" : label(" (node %d)", buffers->node).text)},
    };
    const struct process_list *others = &gpu->processes;
    struct sheet sheet =
        open_centred(canvas, app, body, 76, (int)COUNT_OF(rows) + MAX(others->count, 1),
                     label("GPU %d", app->settings.gpu).text);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        sheet_paragraph(&sheet, 14, rows[i].name, ROLE_TEXT, rows[i].value.text);
    if (others->count == 0)
        sheet_paragraph(&sheet, 14, "others", ROLE_TEXT, others->known ? "none" : "unknown");
    for (int i = 0; i < others->count; i++)
        sheet_paragraph(&sheet, 14, i == 0 ? "others" : "", ROLE_TEXT,
                        label("%s, %s", process_name(&others->items[i]).text,
                              others->items[i].graphics ? "graphics" : "compute")
                            .text);
    return sheet_close(&sheet);
}

static int draw_command(struct canvas *canvas, const struct app *app, struct rect body)
{
    const struct command_line explorer = command_line_for(app, false);
    const struct command_line headless = command_line_for(app, true);
    const int width = MAX(text_length(explorer.text), text_length(headless.text)) + 4;
    struct sheet sheet = open_centred(canvas, app, body, MAX(width, 40),
                                      width > body.width ? body.height : 5, "These settings");
    sheet_paragraph(&sheet, 0, "", ROLE_DIM, "In the explorer:");
    sheet_paragraph(&sheet, 0, "", ROLE_TITLE + BOLD, explorer.text);
    sheet_line(&sheet);
    sheet_paragraph(&sheet, 0, "", ROLE_DIM, "In a script:");
    sheet_paragraph(&sheet, 0, "", ROLE_TITLE + BOLD, headless.text);
    return sheet_close(&sheet);
}

int overlay_draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    if (app->overlay == OVERLAY_HELP)
        return draw_help(canvas, app, body);
    if (app->overlay == OVERLAY_COMMAND)
        return draw_command(canvas, app, body);
    return bit_has(app->feed.model.gpu_set, app->settings.gpu) ? draw_details(canvas, app, body)
                                                               : 0;
}
