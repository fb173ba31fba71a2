#include "engine/model/topology.h"
#include "tui/views/view.h"
#include "tui/widgets/finding.h"
#include "tui/widgets/gauge.h"
#include "tui/widgets/heat_map.h"
#include "tui/widgets/path_diagram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RATES_COLUMNS = 32, NAME_COLUMNS = 58, BAR_MIN_COLUMNS = 12 };

static double link_rate(const struct model *model, int gpu, enum direction direction, bool together)
{
    struct copy_spec spec = link_spec(&model->settings, direction, NODE_NEAR);
    spec.together = together;
    return model_gb_per_s(model, gpu, EXPERIMENT_PEERS, spec);
}

/* Doctor's finding about the ways between the GPUs and the host, the most telling first; or NULL.
 */
static const struct finding *finding_of(const struct diagnosis *diagnosis)
{
    static const char *const ids[] = {"shared-uplink", "peer-slow", "host-memory",
                                      "link-narrow",   "link-slow", "upstream-limit",
                                      "no-p2p"};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        for (size_t k = 0; k < diagnosis->finding_count; k++)
            if (strcmp(diagnosis->findings[k].id, ids[i]) == 0)
                return &diagnosis->findings[k];
    return NULL;
}

static void write_answer(struct sheet *sheet, const struct app *app)
{
    const struct model *model = &app->feed.model;
    const struct named_model source = {NULL, model};
    struct diagnosis diagnosis = {0};
    doctor_judge(&source, 1, &(struct expectations){.unit = app->unit}, &diagnosis);
    const struct finding *finding = finding_of(&diagnosis);
    const bool several = bit_count(model_working_gpus(model)) > 1;
    double kept = INFINITY;
    FOR_EACH_BIT (gpu, model_working_gpus(model)) {
        FOR_EACH_BIT (i, DIRECTIONS_HOST) {
            const double share = link_rate(model, gpu, (enum direction)i, several) /
                                 link_rate(model, gpu, (enum direction)i, false);
            kept = share < kept || isnan(share) ? share : kept;
        }
    }
    if (finding) {
        const struct label place = finding_place(finding, &source, 1);
        sheet_text(sheet, severity_role(finding->severity) + BOLD,
                   place.text[0] ? "%s (%s)." : "%s.%s", finding->title, place.text);
        sheet_paragraph(sheet, 0, "", ROLE_TEXT, finding->evidence);
    } else if (!isfinite(kept)) {
        sheet_paragraph(sheet, 0, "", ROLE_DIM, app_absence(app));
    } else if (several) {
        sheet_text(sheet, ROLE_TITLE + BOLD,
                   "Each GPU keeps at least %.0f%% of its rate when all copy at once.",
                   floor(100 * fmin(kept, 1)));
    } else {
        const double rate =
            link_rate(model, bit_next(model_working_gpus(model), 0), DIRECTION_H2D, false);
        sheet_text(sheet, ROLE_TITLE + BOLD,
                   "The GPU reaches the host at %s, and has no peer to copy to.",
                   format_rate(rate, app->unit).text);
    }
    diagnosis_finish(&diagnosis);
}

/* A GPU's rates alone and together, and on a wide screen those of H2D as a bar within a bar. */
static void put_rates(struct pen *pen, const struct app *app, int gpu, double max_gb_per_s)
{
    const struct model *model = &app->feed.model;
    for (int i = DIRECTION_D2H; i >= DIRECTION_H2D; i--) {
        const double alone = link_rate(model, gpu, (enum direction)i, false);
        const double together = link_rate(model, gpu, (enum direction)i, true);
        pen_put_right(pen, together < 0.8 * alone ? ROLE_WARNING + BOLD : ROLE_TEXT, "%9s",
                      format_rate_number(together, app->unit).text);
        pen_put_right(pen, (int)role_of(ramp_of((enum direction)i), 1) + BOLD, "%7s",
                      format_rate_number(alone, app->unit).text);
    }
    const struct pen bar = {pen->canvas, pen->x + NAME_COLUMNS, pen->y, pen->end - 2};
    if (pen_room(&bar) < BAR_MIN_COLUMNS)
        return;
    bar_draw(bar, link_rate(model, gpu, DIRECTION_H2D, false) / max_gb_per_s, RAMP_H2D, U'▁');
    bar_draw(bar, link_rate(model, gpu, DIRECTION_H2D, true) / max_gb_per_s, RAMP_H2D, U'▆');
    pen->end = bar.x;
}

static void write_tree(struct page *page, const struct app *app)
{
    const struct model *model = &app->feed.model;
    struct tree_line *lines = allocate(TREE_MAX_LINES, sizeof *lines);
    const size_t count = topology_tree(model, lines);
    const bool has_rates = page->sheet.inside.width >= RATES_COLUMNS + 24;
    double max_gb_per_s = 0;
    FOR_EACH_BIT (gpu, model->gpu_set)
        max_gb_per_s = fmax(max_gb_per_s, link_rate(model, gpu, DIRECTION_H2D, false));
    write_answer(&page->sheet, app);
    page_space(page);
    struct pen pen = sheet_line(&page->sheet);
    if (has_rates)
        pen_put_right(&pen, ROLE_AXIS, "%12s%16s    ", "H2D", "D2H");
    FOR_EACH (const struct tree_line, line, lines, count) {
        pen = sheet_line(&page->sheet);
        if (line == lines && !line->gpu && has_rates)
            pen_put_right(&pen, ROLE_AXIS, "%7s%9s%7s%9s", "alone", "together", "alone",
                          "together");
        if (line->gpu && has_rates)
            put_rates(&pen, app, bit_next(line->gpu, 0), max_gb_per_s);
        pen_put(&pen, ROLE_BORDER, "%s", line->branches.text);
        pen_prose(&pen,
                  line->narrowest ? ROLE_WARNING
                  : line->gpu     ? ROLE_TEXT
                                  : ROLE_DIM,
                  line->name.text);
        if (line->narrowest)
            pen_put(&pen, ROLE_WARNING + BOLD, "  ◀ narrowest");
    }
    free(lines);
    if (page->bar_rows > 2) {
        page_space(page);
        page_space(page);
        path_diagram_write(&page->sheet, app, app->settings.gpu);
    }
    FOR_EACH_BIT (gpu, model->gpu_set)
        page_failure(page, app, gpu);
}

static void write_lone_path(struct page *page, const struct app *app)
{
    write_answer(&page->sheet, app);
    for (int row = 0; row < page->bar_rows; row++)
        page_space(page);
    path_diagram_write(&page->sheet, app, app->settings.gpu);
}

static void write_lone_rates(struct page *page, const struct app *app)
{
    const struct model *model = &app->feed.model;
    const int gpu = app->settings.gpu;
    const double ceiling = gpu_ceiling_gb_per_s(model->gpus[gpu], DIRECTION_H2D);
    const double rates[] = {link_rate(model, gpu, DIRECTION_H2D, false),
                            link_rate(model, gpu, DIRECTION_D2H, false)};
    page_space(page);
    if (page_failure(page, app, gpu))
        return;
    FOR_EACH_BIT (i, DIRECTIONS_HOST)
        page_bar(page, app, HELP_OF(directions, i), direction_title((enum direction)i), rates[i],
                 (struct bar_axis){fmax(ceiling, fmax(rates[0], rates[1])), ceiling},
                 ramp_of((enum direction)i));
}

static int draw(struct canvas *canvas, const struct app *app, struct rect body)
{
    static const struct section several[] = {{"The way to the host", write_tree},
                                             {"GPU to GPU", heat_map_write}};
    static const struct section lone[] = {
        {"The way to the host", write_lone_path},
        {"Pinned copies; ┊ is the link's ceiling", write_lone_rates}};
    return sections_draw(canvas, app, body,
                         bit_count(app->feed.model.gpu_set) > 1 ? several : lone);
}

const struct view peers_view = {
    .title = "Peers",
    .draw = draw,
    .guide = "The tree shows how the GPUs reach the CPU, with each one's pinned rate alone and "
             "when all copy at once. A rate that falls has a link to share. The map shows copies "
             "from each GPU to each other one: brighter is faster.",
    .hints = {{"Tab", "select a GPU"}, {"Ctrl-R", "measure again"}},
    .experiment = EXPERIMENT_PEERS,
    .settings_keys = "sl",
    .needs_gpu = true,
};
