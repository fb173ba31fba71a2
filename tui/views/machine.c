/* The views of the machine around the GPUs: Host and Peers. Each is two sheets, side by side where
 * there is room, and otherwise one after the other. */
#include "engine/analysis/explain.h"
#include "engine/analysis/topology.h"
#include "tui/layout.h"
#include "tui/views/view.h"
#include "tui/widgets/plot.h"
#include "tui/widgets/sheet.h"

#include <math.h>
#include <stdlib.h>

struct section {
    const char *title;
    void (*write)(struct sheet *sheet, const struct app *app);
};

static int draw_sections(struct canvas *canvas, const struct app *app, struct rect body,
                         const struct section sections[static 2], bool side_by_side)
{
    struct sheet sheet = sheet_open(canvas, side_by_side ? layout_column(body, 0, 2) : body,
                                    sections[0].title, app->scroll);
    sections[0].write(&sheet, app);
    int most = 0;
    if (side_by_side) {
        most = sheet_close(&sheet);
        sheet = sheet_open(canvas, layout_column(body, 1, 2), sections[1].title, app->scroll);
    } else {
        sheet_line(&sheet);
        sheet_paragraph(&sheet, 0, "", ROLE_TITLE + BOLD, sections[1].title);
    }
    sections[1].write(&sheet, app);
    const int second_most = sheet_close(&sheet);
    return MAX(most, second_most);
}

static void put_bar(struct sheet *sheet, const struct app *app, const char *name,
                    const char *detail, double gb_per_s, double most, enum direction colour)
{
    struct pen pen = sheet_line(sheet);
    pen_put(&pen, ROLE_TEXT, "%-*s", sheet->inside.width >= 60 ? 20 : 0, name);
    pen_put(&pen, (int)role_of(colour, 1), " %-*s ", sheet->inside.width >= 60 ? 12 : 0, detail);
    pen_put_right(&pen, ROLE_TITLE + BOLD, " %11s",
                  isnan(gb_per_s) ? "…" : format_rate(gb_per_s, app->unit).text);
    if (sheet->inside.width >= 60)
        pen_meter(&pen, pen_room(&pen), gb_per_s / most, colour);
}

/* A blank line between groups, where the sheet is tall enough to spare it. */
static void space_out(struct sheet *sheet)
{
    if (sheet->inside.height >= 30)
        sheet_line(sheet);
}

static double rate_of(const struct model *model, int gpu, enum experiment experiment,
                      struct copy_spec spec)
{
    const struct result *result = model_result(model, gpu, experiment, &spec);
    return result ? result->gb_per_s : (double)NAN;
}

static void write_stream(struct sheet *sheet, const struct app *app)
{
    const struct model *model = &app->feed.model;
    bool feeds = false;
    char verdict[160];
    space_out(sheet);
    if (explain_host(model, &feeds, verdict, sizeof verdict))
        sheet_paragraph(sheet, 0, "", (feeds ? ROLE_GOOD : ROLE_WARNING) + BOLD, verdict);
    if (bit_count(model->machine.nodes) > 1 && !model->machine.can_bind)
        sheet_paragraph(sheet, 0, "", ROLE_WARNING,
                        NO_BINDING ", so nodes are not measured one by one.");
    sheet_paragraph(sheet, 0, "", ROLE_DIM,
                    !model->host_count ? "measuring…"
                                       : label("%.50s; three arrays of %s", model->machine.cpu,
                                               format_amount(model->host[0].array_bytes).text)
                                             .text);
    double most = 0;
    for (size_t i = 0; i < model->host_count; i++)
        most = fmax(most, model->host[i].gb_per_s);
    for (const struct host_result *row = model->host; row < model->host + model->host_count;
         row++) {
        const struct label name =
            label("%s%d thread%s", row->node < 0 ? "" : label("node %d, ", row->node).text,
                  row->threads, row->threads == 1 ? "" : "s");
        if (row->kernel == HOST_COPY)
            space_out(sheet);
        put_bar(sheet, app, row->kernel == HOST_COPY ? name.text : "",
                NAME_OF(host_kernels, row->kernel), row->gb_per_s, most, DIRECTION_BOTH);
    }
}

static void write_gpus_by_node(struct sheet *sheet, const struct app *app)
{
    const struct model *model = &app->feed.model;
    const uint64_t nodes = machine_choosable_nodes(&model->machine);
    if (!model->gpu_set)
        sheet_paragraph(sheet, 0, "", ROLE_DIM, "There is no GPU.");
    FOR_EACH_BIT (gpu, model->gpu_set) {
        space_out(sheet);
        FOR_EACH_BIT (node, nodes ? nodes : 1) {
            const char *where = node == model->gpus[gpu]->info.node ? "near" : "far";
            const struct label name =
                nodes ? label("GPU %d, node %d %s", gpu, node, where) : label("GPU %d", gpu);
            FOR_EACH_BIT (lane, DIRECTIONS_HOST) {
                const enum direction direction = (enum direction)lane;
                const double rate =
                    rate_of(model, gpu, EXPERIMENT_HOST,
                            link_spec(&model->settings, direction, nodes ? node : NODE_NEAR));
                put_bar(sheet, app, lane == DIRECTION_H2D ? name.text : "",
                        direction_title(direction), rate,
                        fmax(gpu_ceiling_gb_per_s(model->gpus[gpu], direction), rate), direction);
            }
        }
    }
}

int host_draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    static const struct section sections[] = {
        {"Host memory", write_stream}, {"Copies, against each link's ceiling", write_gpus_by_node}};
    return draw_sections(canvas, app, body, sections, body.width >= 140);
}

enum { MATRIX_CELL_COLUMNS = 8, MATRIX_HEAD_COLUMNS = 10 };

/* Columns that do not fit are reached by selecting their GPU. */
static uint64_t matrix_columns(const struct sheet *sheet, const struct app *app)
{
    const int room = MAX((sheet->inside.width - MATRIX_HEAD_COLUMNS) / MATRIX_CELL_COLUMNS, 1);
    uint64_t shown = app->feed.model.gpu_set;
    while (bit_count(shown) > room) {
        const int last = 63 - __builtin_clzll(shown);
        shown &= ~BIT(last > app->settings.gpu ? last : bit_next(shown, 0));
    }
    return shown;
}

static void write_matrix(struct sheet *sheet, const struct app *app, bool both_ways)
{
    const struct model *model = &app->feed.model;
    const uint64_t columns = matrix_columns(sheet, app);
    struct pen pen = sheet_line(sheet);
    pen_put(&pen, ROLE_TITLE, "%-*s", MATRIX_HEAD_COLUMNS, both_ways ? "both ways" : "one way");
    FOR_EACH_BIT (to, columns)
        pen_put(&pen, ROLE_DIM, "%*s ", MATRIX_CELL_COLUMNS - 1, label("to %d", to).text);
    FOR_EACH_BIT (from, model->gpu_set) {
        pen = sheet_line(sheet);
        pen_put(&pen, ROLE_DIM, "from %-*d", MATRIX_HEAD_COLUMNS - 5, from);
        FOR_EACH_BIT (to, columns) {
            const bool direct = bit_has(model->gpus[from]->info.peers, to);
            double rate =
                rate_of(model, from, EXPERIMENT_PEERS, peer_spec(&model->settings, to, both_ways));
            if (both_ways)
                rate +=
                    rate_of(model, to, EXPERIMENT_PEERS, peer_spec(&model->settings, from, true));
            if (isnan(rate))
                pen_put(&pen, ROLE_BORDER, "%*s%s ", MATRIX_CELL_COLUMNS - 2, "",
                        from == to ? "·" : "…");
            else
                pen_put(&pen, (direct ? (int)role_of(DIRECTION_BOTH, 1) : ROLE_WARNING) + BOLD,
                        "%*s%s", MATRIX_CELL_COLUMNS - 1, format_rate_number(rate, app->unit).text,
                        direct ? " " : "h");
        }
    }
}

static void write_path(struct sheet *sheet, const struct app *app)
{
    const struct model *model = &app->feed.model;
    struct tree_line *lines = allocate(TREE_MOST_LINES, sizeof *lines);
    const size_t count = topology_tree(model, lines);
    space_out(sheet);
    for (size_t i = 0; i < count; i++) {
        struct pen pen = sheet_line(sheet);
        pen_put(&pen, ROLE_BORDER, "%s", lines[i].branches.text);
        pen_prose(&pen, lines[i].narrowest ? ROLE_WARNING : ROLE_TEXT, lines[i].name.text);
        if (lines[i].narrowest)
            pen_put(&pen, ROLE_WARNING + BOLD, "  ◀ narrowest");
    }
    free(lines);
    const bool several = bit_count(model->gpu_set) > 1;
    sheet_line(sheet);
    FOR_EACH_BIT (gpu, model->gpu_set) {
        for (int row = 0; row < (several ? 4 : 2); row++) {
            const enum direction direction = (enum direction)(several ? row / 2 : row);
            struct copy_spec spec = link_spec(&model->settings, direction, NODE_NEAR);
            spec.together = several && row % 2;
            const double rate = rate_of(model, gpu, EXPERIMENT_PEERS, spec);
            put_bar(sheet, app, row == 0 ? label("GPU %d", gpu).text : "",
                    label("%s %s", direction_title(direction),
                          !several        ? ""
                          : spec.together ? "together"
                                          : "alone")
                        .text,
                    rate, fmax(gpu_ceiling_gb_per_s(model->gpus[gpu], direction), rate), direction);
        }
        space_out(sheet);
    }
}

static void write_matrices(struct sheet *sheet, const struct app *app)
{
    space_out(sheet);
    if (bit_count(app->feed.model.gpu_set) < 2) {
        sheet_paragraph(sheet, 0, "", ROLE_DIM,
                        "There is only one GPU, so it has no peer to copy to.");
        return;
    }
    const bool all_shown = matrix_columns(sheet, app) == app->feed.model.gpu_set;
    sheet_paragraph(sheet, 0, "", ROLE_DIM,
                    label("%s/s; h goes through the host, the rest are direct.%s",
                          NAME_OF(rate_units, app->unit), all_shown ? "" : " Tab shows more.")
                        .text);
    space_out(sheet);
    write_matrix(sheet, app, false);
    space_out(sheet);
    write_matrix(sheet, app, true);
}

int peers_draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    static const struct section sections[] = {{"GPU to GPU", write_matrices},
                                              {"The path to the host", write_path}};
    return draw_sections(canvas, app, body, sections,
                         body.width >= 140 && bit_count(app->feed.model.gpu_set) > 1);
}
