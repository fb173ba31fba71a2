#include "tui/widgets/heat_map.h"

#include <math.h>

enum { HEAD_COLUMNS = 10, CELL_MIN_COLUMNS = 7, CELL_MAX_COLUMNS = 14, GAP_COLUMNS = 4 };

struct map {
    const struct app *app;
    uint64_t columns; /* the GPUs whose columns fit */
    int cell_columns;
    double max_gb_per_s[2]; /* one way, and both ways */
};

static double rate_between(const struct model *model, int from, int to, bool both_ways)
{
    const double rate =
        model_gb_per_s(model, from, EXPERIMENT_PEERS, peer_spec(&model->settings, to, both_ways));
    return both_ways ? rate + model_gb_per_s(model, to, EXPERIMENT_PEERS,
                                             peer_spec(&model->settings, from, true))
                     : rate;
}

/* The selected GPU is always one of them, so selecting scrolls the map. */
static uint64_t columns_that_fit(int width, const struct app *app)
{
    const int room = MAX((width - HEAD_COLUMNS) / CELL_MIN_COLUMNS, 1);
    uint64_t shown = app->feed.model.gpu_set;
    for (int gpu = GPU_MAX - 1; gpu > MAX(app->settings.gpu, 0) && bit_count(shown) > room; gpu--)
        shown &= ~BIT(gpu);
    for (int gpu = 0; bit_count(shown) > room; gpu++)
        shown &= ~BIT(gpu);
    return shown;
}

static void put_heading(struct pen *pen, const struct map *map, bool both_ways)
{
    pen_put(pen, ROLE_TITLE + BOLD, "%-*s", HEAD_COLUMNS, both_ways ? "both ways" : "one way");
    FOR_EACH_BIT (to, map->columns)
        pen_put(pen, ROLE_DIM, "%*s  ", map->cell_columns - 2, label("to %d", to).text);
}

/* A thick tile has its number in the middle row, and half a row of colour above and below. `edge`
 * is the glyph of such a row, or NULL for that of the number. */
static void put_row(struct pen *pen, const struct map *map, int from, bool both_ways,
                    const char *edge)
{
    const struct model *model = &map->app->feed.model;
    const uint64_t failed = model->gpu_set & ~model_working_gpus(model);
    pen_put(pen, ROLE_DIM, "%-*s", HEAD_COLUMNS, edge ? "" : label("from %d", from).text);
    FOR_EACH_BIT (to, map->columns) {
        const bool direct = bit_has(model->gpus[from]->info.peers, to);
        const double rate = rate_between(model, from, to, both_ways);
        const char *absence = from == to                                     ? "·"
                              : bit_has(failed, from) || bit_has(failed, to) ? "✗"
                                                                             : "…";
        const int role =
            direct
                ? (int)role_of(RAMP_H2D, 0.3 + 0.7 * fmax(rate / map->max_gb_per_s[both_ways], 0))
                : ROLE_WARNING;
        struct pen tile = *pen;
        pen->x += map->cell_columns;
        if (isnan(rate))
            pen_put(&tile, ROLE_BORDER, "%*s%s", map->cell_columns - 3, "", edge ? "" : absence);
        else if (!edge)
            pen_put(&tile, role + BOLD + REVERSE, "%*s%s", map->cell_columns - 2,
                    format_rate_number(rate, map->app->unit).text, direct ? " " : "*");
        for (int i = 1; edge && !isnan(rate) && i < map->cell_columns; i++)
            pen_put(&tile, role, "%s", edge);
    }
}

/* Writes the maps from `first` to `last` side by side: 0 is one way, and 1 both ways. */
static void write_maps(struct page *page, const struct map *map, int first, int last)
{
    static const char *const edges[] = {"▄", NULL, "▀"};
    const int margin = page->bar_rows > 2;
    page_space(page);
    struct pen pen = sheet_line(&page->sheet);
    for (int i = first; i <= last; i++, pen.x += GAP_COLUMNS)
        put_heading(&pen, map, i);
    FOR_EACH_BIT (from, map->app->feed.model.gpu_set) {
        for (int row = 1 - margin; row <= 1 + margin; row++) {
            pen = sheet_line(&page->sheet);
            for (int i = first; i <= last; i++, pen.x += GAP_COLUMNS)
                put_row(&pen, map, from, i, edges[row]);
        }
    }
}

void heat_map_write(struct page *page, const struct app *app)
{
    const struct model *model = &app->feed.model;
    const int width = page->sheet.inside.width;
    const int half = (width - GAP_COLUMNS) / 2;
    const bool side_by_side = columns_that_fit(half, app) == model->gpu_set;
    struct map map = {app, columns_that_fit(width, app), .max_gb_per_s = {1e-9, 1e-9}};
    map.cell_columns =
        CLAMP(((side_by_side ? half : width) - HEAD_COLUMNS) / bit_count(map.columns),
              CELL_MIN_COLUMNS, CELL_MAX_COLUMNS);
    bool through_host = false;
    FOR_EACH_BIT (from, model->gpu_set) {
        through_host |= (model->gpu_set & ~BIT(from) & ~model->gpus[from]->info.peers) != 0;
        FOR_EACH_BIT (to, model->gpu_set)
            for (int i = 0; i < 2; i++)
                map.max_gb_per_s[i] = fmax(map.max_gb_per_s[i], rate_between(model, from, to, i));
    }
    sheet_text(&page->sheet, ROLE_DIM, "In %s/s.%s%s", NAME_OF(rate_units, app->unit),
               through_host ? " * goes through the host." : " All are direct.",
               map.columns == model->gpu_set ? "" : " Tab shows more.");
    write_maps(page, &map, 0, side_by_side);
    if (!side_by_side)
        write_maps(page, &map, 1, 1);
}
