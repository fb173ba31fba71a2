/* The selected GPU's telemetry and processes. */
#include "tui/overlays/overlay.h"

#include <math.h>

static struct label reading(double value, const char *unit)
{
    return isnan(value) ? label("unknown") : label("%.0f%s", value, unit);
}

int overlay_draw_details(struct canvas *canvas, const struct app *app, struct rect body)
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
        {"pace", model->settings.pace == PACE_AUTO
                     ? label("%s, since %s", NAME_OF(paces, gpu->pace.pace),
                             pace_reason_clause(&gpu->pace).text)
                     : label("%s, as chosen", NAME_OF(paces, model->settings.pace))},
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
        overlay_open(canvas, app, body, 76, (int)COUNT_OF(rows) + MAX(others->count, 1),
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
