#include "tui/widgets/site_table.h"

#include "tui/widgets/gauge.h"

enum column { GAIN, BLOCKED, RATE, COUNT, SIZES, MEMORY, COPY, COLUMN_COUNT };
enum { SITE_MIN_COLUMNS = 13, BAR_MIN_COLUMNS = 14, TEXT_MAX_COLUMNS = 110 };

/* From the right. A column is shown from a width of the table on. */
static const struct {
    const char *heading;
    int width, shown_from;
} columns[COLUMN_COUNT] = {
    [GAIN] = {"gain", 8, 0},    [BLOCKED] = {"blocked", 9, 60}, [RATE] = {NULL, 8, 72},
    [COUNT] = {"count", 8, 50}, [SIZES] = {"size", 10, 42},     [MEMORY] = {"memory", 10, 0},
    [COPY] = {"copy", 6, 0},
};
enum { RANGES_FROM = 100, BAR_FROM = 116 };

static struct label cell_of(const struct app *app, const struct site *site,
                            const struct trace_summary *summary, enum column column, bool ranges)
{
    const struct call_sums *sums = &site->whole;
    switch (column) {
    case GAIN:
        return site_is_judged(site, summary)
                   ? label("%.1f%%",
                           100 * site_share(site, summary, sums_gain_ns(site_sums(site, summary))))
                   : label("set-up");
    case BLOCKED: return format_duration((double)sums->blocked_ns);
    case RATE: {
        const double gb_per_s = (double)sums->bytes / (double)MAX(sums->copy_ns, 1);
        return !sums->copy_ns                        ? label("%s", "")
               : rate_in(gb_per_s, app->unit) < 0.01 ? label("<0.01")
                                                     : format_rate_number(gb_per_s, app->unit);
    }
    case COUNT:
        return sums->count < 10000000 ? label("%llu", (unsigned long long)sums->count)
                                      : label("%.0fM", (double)sums->count / 1e6);
    case SIZES: return ranges ? site_sizes(site) : format_amount(sums->bytes / MAX(sums->count, 1));
    case MEMORY:
        return label("%s",
                     site->memory == HOST_MEMORY_NONE ? "" : NAME_OF(host_memories, site->memory));
    default: return label("%s", site->kind == CALL_PIN ? "pin" : direction_title(site->direction));
    }
}

static struct label heading_of(const struct app *app, enum column column)
{
    return column == RATE ? label("%s/s", NAME_OF(rate_units, app->unit))
                          : label("%s", columns[column].heading);
}

/* A `site` of NULL draws the headings. `style` is that of the gain. */
static void draw_cells(struct pen *pen, const struct app *app, const struct site *site,
                       const struct trace_summary *summary, int width, int style)
{
    const bool ranges = width >= RANGES_FROM;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        const int cell_width = columns[column].width + (column == SIZES && ranges ? 12 : 0);
        const struct label text = site ? cell_of(app, site, summary, (enum column)column, ranges)
                                       : heading_of(app, (enum column)column);
        int own = style;
        if (site && style != ROLE_DIM && column != GAIN)
            own = column == COPY ? (int)role_of(ramp_of(site->direction), 1) : ROLE_TEXT;
        if (width >= columns[column].shown_from &&
            pen_room(pen) >= cell_width + SITE_MIN_COLUMNS / 2)
            pen_put_right(pen, own, "%*s%s", MAX(cell_width - text_length(text.text), 1), "",
                          text.text);
    }
}

static void draw_row(struct pen *pen, const struct app *app, const struct site *site,
                     const struct trace_summary *summary)
{
    const int width = pen_room(pen);
    const bool judged = site && site_is_judged(site, summary);
    const double share =
        judged ? site_share(site, summary, sums_gain_ns(site_sums(site, summary))) : 0;
    const int plain = judged ? ROLE_TEXT : ROLE_DIM;
    if (width >= BAR_FROM) {
        const int bar_columns = MAX(width - TEXT_MAX_COLUMNS, BAR_MIN_COLUMNS);
        pen->end -= bar_columns;
        struct pen bar = {pen->canvas, pen->end + 2, pen->y, pen->end + bar_columns};
        if (judged)
            gauge_bar(&bar, bar_columns - 2, share < 0.005 ? 0 : share, ramp_of(site->direction));
    }
    draw_cells(pen, app, site, summary, width, share >= 0.05 ? ROLE_BAD + BOLD : plain);
    if (site && site->gpu >= 0 && bit_count(app->feed.model.gpu_set) > 1)
        pen_put(pen, ROLE_DIM, "%d ", site->gpu);
    pen_prose(pen, share >= 0.05 ? ROLE_TITLE + BOLD : plain, site ? site->name : "site");
}

void site_table_draw(struct canvas *canvas, const struct app *app, struct rect area,
                     const struct trace_summary *summary)
{
    const struct rect inside = rect_inset(canvas_box(canvas, area, ROLE_BORDER), 1, 0);
    struct pen pen = pen_on_border(canvas, area, 0);
    pen_put(&pen, ROLE_TITLE + BOLD, " Call sites ");
    pen_put_right(&pen, ROLE_DIM, " and the most that a fix could gain ");
    for (int row = 0; row < inside.height && row <= (int)summary->count; row++) {
        pen = pen_at(canvas, inside, row);
        draw_row(&pen, app, row ? summary->sites[row - 1] : NULL, summary);
    }
    pen = pen_on_border(canvas, area, area.height - 1);
    if ((int)summary->count >= inside.height && inside.height > 0)
        pen_put_right(&pen, ROLE_DIM, " %d more ", (int)summary->count - inside.height + 1);
}
