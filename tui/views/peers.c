#include "engine/model/topology.h"
#include "tui/views/view.h"
#include "tui/widgets/sections.h"

#include <math.h>
#include <stdlib.h>

enum { MATRIX_CELL_COLUMNS = 8, MATRIX_HEAD_COLUMNS = 10 };

/* The GPUs whose columns fit. The selected GPU is always one, so selecting scrolls the matrix. */
static uint64_t matrix_columns(const struct page *page, const struct app *app)
{
    const int room = MAX((page->sheet.inside.width - MATRIX_HEAD_COLUMNS) / MATRIX_CELL_COLUMNS, 1);
    uint64_t shown = app->feed.model.gpu_set;
    for (int gpu = GPU_MAX - 1; gpu > MAX(app->settings.gpu, 0) && bit_count(shown) > room; gpu--)
        shown &= ~BIT(gpu);
    for (int gpu = 0; bit_count(shown) > room; gpu++)
        shown &= ~BIT(gpu);
    return shown;
}

static void write_matrix(struct page *page, const struct app *app, bool both_ways)
{
    const struct model *model = &app->feed.model;
    const uint64_t columns = matrix_columns(page, app);
    const uint64_t failed = model->gpu_set & ~model_working_gpus(model);
    struct pen pen = sheet_line(&page->sheet);
    pen_put(&pen, ROLE_TITLE, "%-*s", MATRIX_HEAD_COLUMNS, both_ways ? "both ways" : "one way");
    FOR_EACH_BIT (to, columns)
        pen_put(&pen, ROLE_DIM, "%*s ", MATRIX_CELL_COLUMNS - 1, label("to %d", to).text);
    FOR_EACH_BIT (from, model->gpu_set) {
        pen = sheet_line(&page->sheet);
        pen_put(&pen, ROLE_DIM, "from %-*d", MATRIX_HEAD_COLUMNS - 5, from);
        FOR_EACH_BIT (to, columns) {
            const bool direct = bit_has(model->gpus[from]->info.peers, to);
            double rate = model_gb_per_s(model, from, EXPERIMENT_PEERS,
                                         peer_spec(&model->settings, to, both_ways));
            if (both_ways)
                rate += model_gb_per_s(model, to, EXPERIMENT_PEERS,
                                       peer_spec(&model->settings, from, true));
            if (isnan(rate))
                pen_put(&pen, ROLE_BORDER, "%*s%s ", MATRIX_CELL_COLUMNS - 2, "",
                        from == to                       ? "·"
                        : (BIT(from) | BIT(to)) & failed ? "✗"
                                                         : "…");
            else
                pen_put(&pen, (direct ? (int)role_of(RAMP_SUM, 1) : ROLE_WARNING) + BOLD, "%*s%s",
                        MATRIX_CELL_COLUMNS - 1, format_rate_number(rate, app->unit).text,
                        direct ? " " : "h");
        }
    }
}

static void write_path(struct page *page, const struct app *app)
{
    const struct model *model = &app->feed.model;
    struct tree_line *lines = allocate(TREE_MAX_LINES, sizeof *lines);
    const size_t count = topology_tree(model, lines);
    page_space(page);
    for (size_t i = 0; i < count; i++) {
        struct pen pen = sheet_line(&page->sheet);
        pen_put(&pen, ROLE_BORDER, "%s", lines[i].branches.text);
        pen_prose(&pen, lines[i].narrowest ? ROLE_WARNING : ROLE_TEXT, lines[i].name.text);
        if (lines[i].narrowest)
            pen_put(&pen, ROLE_WARNING + BOLD, "  ◀ narrowest");
    }
    free(lines);
    const bool several = bit_count(model_working_gpus(model)) > 1;
    sheet_line(&page->sheet);
    FOR_EACH_BIT (gpu, model->gpu_set) {
        const int rows = page_failure(page, app, gpu) ? 0 : several ? 4 : 2;
        for (int row = 0; row < rows; row++) {
            const enum direction direction = (enum direction)(several ? row / 2 : row);
            struct copy_spec spec = link_spec(&model->settings, direction, NODE_NEAR);
            spec.together = several && row % 2;
            const double rate = model_gb_per_s(model, gpu, EXPERIMENT_PEERS, spec);
            page_bar(page, app, row == 0 ? label("GPU %d", gpu).text : "",
                     label("%s %s", direction_title(direction),
                           !several        ? ""
                           : spec.together ? "together"
                                           : "alone")
                         .text,
                     rate, fmax(gpu_ceiling_gb_per_s(model->gpus[gpu], direction), rate),
                     ramp_of(direction));
        }
        page_space(page);
    }
}

static void write_matrices(struct page *page, const struct app *app)
{
    page_space(page);
    if (bit_count(app->feed.model.gpu_set) < 2) {
        sheet_paragraph(&page->sheet, 0, "", ROLE_DIM,
                        "There is only one GPU, so it has no peer to copy to.");
        return;
    }
    const bool all_shown = matrix_columns(page, app) == app->feed.model.gpu_set;
    sheet_paragraph(&page->sheet, 0, "", ROLE_DIM,
                    label("%s/s; h goes through the host, the rest are direct.%s",
                          NAME_OF(rate_units, app->unit), all_shown ? "" : " Tab shows more.")
                        .text);
    page_space(page);
    write_matrix(page, app, false);
    page_space(page);
    write_matrix(page, app, true);
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    static const struct section sections[] = {{"GPU to GPU", write_matrices},
                                              {"The path to the host", write_path}};
    return sections_draw(canvas, app, body, sections);
}

const struct view peers_view = {
    .title = "Peers",
    .draw = draw,
    .guide = "The tree shows how the GPUs reach the CPU, with each one's pinned rate alone and "
             "when all copy at once. A rate that falls has a link to share. The map shows copies "
             "from each GPU to each other one: brighter is faster.",
    .hints = {{"Tab", "select a GPU"}, {"Ctrl-R", "measure again"}},
    .measures = true,
    .experiment = EXPERIMENT_PEERS,
    .settings_keys = "sl",
    .needs_gpu = true,
};
