#include "tui/widgets/strips.h"

#include "tui/draw/layout.h"
#include "tui/widgets/graph.h"

#include <math.h>

enum { READING_COLUMNS = 16 };

uint64_t strips_choose(const struct gpu_model *gpu, int room)
{
    uint64_t chosen = 0;
    for (int series = 0; series < SERIES_COUNT && bit_count(chosen) < room; series++)
        if (series_table[series].read && gpu->histories[series])
            chosen |= BIT(series);
    return chosen;
}

static void draw_strip(struct canvas *canvas, const struct app *app, struct rect area,
                       struct rect graphs, int gpu, enum series_id series)
{
    const struct series *row = &series_table[series];
    const double value = graph_value(app, gpu, series);
    const double ceiling = row->ceiling(app->feed.model.gpus[gpu]);
    const bool is_share = row->unit[0] == '%';
    const struct label number =
        isnan(value) ? label("unknown") : label("%.0f%s", value, is_share ? "%" : "");
    const struct label rest = isnan(value) ? label("%s", "")
                              : is_share || isnan(ceiling)
                                  ? label("%s", row->unit + is_share)
                                  : label(" of %.0f%s", ceiling, row->unit);
    const struct rect plot = {graphs.x, area.y, graphs.width, area.height};
    struct pen pen = pen_at(canvas, area, area.height - 1);
    pen_put(&pen, (int)role_of(row->ramp, 1), "%s", row->name);
    graph_draw_spark(canvas, app, plot, gpu, series);
    /* Without a column for the large numbers, the reading covers the oldest part of the strip. */
    const bool beside = plot.x + plot.width < pen.end;
    pen.x = beside ? plot.x + plot.width + 3 : plot.x;
    pen_put(&pen, ROLE_TITLE + BOLD, beside ? "%4s" : "%s", number.text);
    pen_put(&pen, ROLE_DIM, "%-*s ", beside ? 0 : READING_COLUMNS - text_length(number.text),
            rest.text);
}

void strips_draw(struct canvas *canvas, const struct app *app, struct rect area, struct rect graphs,
                 int gpu, uint64_t chosen)
{
    int slot = 0;
    FOR_EACH_BIT (series, chosen)
        draw_strip(canvas, app, layout_row(area, slot++, bit_count(chosen)), graphs, gpu,
                   (enum series_id)series);
}
