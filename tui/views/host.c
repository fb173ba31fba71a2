#include "engine/model/explain.h"
#include "tui/views/view.h"
#include "tui/widgets/sections.h"

#include <math.h>

/* All bars share one axis. Its line is the ceiling of the selected GPU's link. */
static struct bar_axis axis_of(const struct app *app, int selected)
{
    const struct model *model = &app->feed.model;
    struct bar_axis axis = {0, NAN};
    for (size_t i = 0; i < model->host_count; i++)
        axis.max = fmax(axis.max, model->host[i].gb_per_s);
    for (size_t i = 0; i < model->result_count; i++)
        if (model->results[i].result.experiment == EXPERIMENT_HOST)
            axis.max = fmax(axis.max, model->results[i].result.gb_per_s);
    FOR_EACH_BIT (gpu, model->gpu_set) {
        const double ceiling = gpu_ceiling_gb_per_s(model->gpus[gpu], DIRECTION_H2D);
        axis.max = fmax(axis.max, ceiling);
        axis.line = gpu == selected ? ceiling : axis.line;
    }
    return axis;
}

static void write_stream(struct page *page, const struct app *app)
{
    const struct model *model = &app->feed.model;
    bool feeds = false;
    char verdict[160];
    if (explain_host(model, app->unit, &feeds, verdict, sizeof verdict))
        sheet_paragraph(&page->sheet, 0, "", (feeds ? ROLE_GOOD : ROLE_WARNING) + BOLD, verdict);
    if (bit_count(model->machine.nodes) > 1 && !model->machine.can_bind)
        sheet_text(&page->sheet, ROLE_WARNING,
                   NO_BINDING ", so nodes are not measured one by one.");
    if (model->host_count)
        sheet_text(&page->sheet, ROLE_DIM, "%.50s; three arrays of %s", model->machine.cpu,
                   format_amount(model->host[0].array_bytes).text);
    else
        sheet_text(&page->sheet, ROLE_DIM, "%s", app_absence(app));
    const struct bar_axis axis = axis_of(app, app->settings.gpu);
    FOR_EACH (const struct host_result, row, model->host, model->host_count) {
        const struct label name =
            label("%s%d thread%s", row->node < 0 ? "" : label("node %d, ", row->node).text,
                  row->threads, row->threads == 1 ? "" : "s");
        if (row->kernel == HOST_COPY)
            page_space(page);
        page_bar(page, app, row->kernel == HOST_COPY ? name.text : "",
                 NAME_OF(host_kernels, row->kernel), row->gb_per_s, axis, RAMP_SUM);
    }
}

static void write_gpus_by_node(struct page *page, const struct app *app)
{
    const struct model *model = &app->feed.model;
    const uint64_t nodes = machine_choosable_nodes(&model->machine);
    if (!model->gpu_set)
        sheet_text(&page->sheet, ROLE_DIM, "There is no GPU.");
    FOR_EACH_BIT (gpu, model->gpu_set) {
        page_space(page);
        if (page_failure(page, app, gpu))
            continue;
        FOR_EACH_BIT (node, nodes ? nodes : 1) {
            const char *where = node == model->gpus[gpu]->info.node ? "near" : "far";
            const struct label name =
                nodes ? label("GPU %d, node %d %s", gpu, node, where) : label("GPU %d", gpu);
            FOR_EACH_BIT (i, DIRECTIONS_HOST) {
                const enum direction direction = (enum direction)i;
                const double rate = model_gb_per_s(
                    model, gpu, EXPERIMENT_HOST,
                    link_spec(&model->settings, direction, nodes ? node : NODE_NEAR));
                page_bar(page, app, direction == DIRECTION_H2D ? name.text : "",
                         direction_title(direction), rate, axis_of(app, gpu), ramp_of(direction));
            }
        }
    }
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    static const struct section sections[] = {
        {"Host memory", write_stream},
        {"Pinned copies; ┊ is the link's ceiling", write_gpus_by_node}};
    return sections_draw(canvas, app, body, sections);
}

const struct view host_view = {
    .title = "Host",
    .draw = draw,
    .guide = "The link can only be as fast as the memory behind it. The first bars are the STREAM "
             "benchmark, which counts bytes read and bytes written. The others are pinned copies "
             "from each NUMA node. All share one axis, and the dotted line is the link's ceiling.",
    .hints = {{"l", "add load"}, {"Ctrl-R", "measure again"}},
    .experiment = EXPERIMENT_HOST,
    .settings_keys = "sl",
};
