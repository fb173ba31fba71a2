#include "tui/widgets/path_diagram.h"

#include "engine/doctor/glance.h"

#include <math.h>

enum { ROWS = 3, LINK_MIN_COLUMNS = 14, LINK_MAX_COLUMNS = 44 };

static void put_line(struct pen *pen, int role, const char *glyph, int columns)
{
    for (int i = 0; i < columns; i++)
        pen_put(pen, role, "%s", glyph);
}

/* Writes text in the middle of so many columns, if it fits, with `glyph` on both sides. */
static void put_centred(struct pen *pen, int style, const char *text, int role, const char *glyph,
                        int columns)
{
    const int length = text_length(text) <= columns ? text_length(text) : 0;
    put_line(pen, role, glyph, (columns - length) / 2);
    pen_put(pen, style, "%s", length ? text : "");
    put_line(pen, role, glyph, (columns - length + 1) / 2);
}

static void put_box(struct pen pens[static ROWS], const char *name, const char *figure, int role)
{
    const int columns = text_length(name) + 2;
    const char *const sides[ROWS][2] = {{"╭", "╮"}, {"│", "│"}, {"╰", "╯"}};
    const struct label spaced = label(figure[0] ? " %s " : "%s", figure);
    const char *const texts[ROWS] = {"", name, spaced.text};
    for (int row = 0; row < ROWS; row++) {
        pen_put(&pens[row], role, "%s", sides[row][0]);
        put_centred(&pens[row], row == 1 ? ROLE_TITLE + BOLD : ROLE_TEXT, texts[row], role,
                    row == 1 ? " " : "─", columns);
        pen_put(&pens[row], role, "%s", sides[row][1]);
    }
}

static void put_link(struct pen pens[static ROWS], const char *name, struct label ceiling, int role,
                     int columns)
{
    const bool lit = role != ROLE_BORDER;
    const struct label told = label("the limit: %s", ceiling.text);
    put_centred(&pens[0], lit ? role + BOLD : ROLE_TEXT, name, role, " ", columns);
    put_line(&pens[1], role, lit ? "━" : "─", columns);
    put_centred(&pens[2], lit ? role : ROLE_DIM,
                lit && text_length(told.text) < columns ? told.text : ceiling.text, role, " ",
                columns);
}

static struct label rate_or_blank(double gb_per_s, const struct app *app)
{
    return isnan(gb_per_s) ? (struct label){""} : format_rate(gb_per_s, app->unit);
}

void path_diagram_write(struct sheet *sheet, const struct app *app, int index)
{
    const struct model *model = &app->feed.model;
    const struct gpu_model *gpu = model->gpus[index];
    const double link = gpu_ceiling_gb_per_s(gpu, DIRECTION_H2D);
    const double path = glance_path_gb_per_s(model, index);
    const double host = model_host_gb_per_s_for(model, index);
    const int hop = path < link ? gpu_narrowest_hop(&gpu->info, gpu_link(gpu)) : -1;
    const struct label card = label("GPU %d %.16s", index, gpu_short_name(&gpu->info));
    const int boxes = text_length("Host memory") + text_length(card.text) + 8 +
                      (hop >= 0 ? text_length("bridge") + 4 : 0);
    const int columns = MIN((sheet->inside.width - boxes) / (hop >= 0 ? 2 : 1), LINK_MAX_COLUMNS);
    if (columns < LINK_MIN_COLUMNS)
        return;
    const bool host_limits = host < path;
    const int link_role = glance_due_gb_per_s(model, index, DIRECTION_H2D) > link ? ROLE_BAD
                          : hop >= 0 || host_limits || isnan(path)                ? ROLE_BORDER
                          : link < link_ceiling_gb_per_s(gpu->info.card_link)     ? ROLE_WARNING
                                                                                  : ROLE_GOOD;
    struct pen pens[ROWS];
    for (int row = 0; row < ROWS; row++)
        pens[row] = sheet_line(sheet);
    put_box(pens, "Host memory", rate_or_blank(host, app).text,
            host_limits ? ROLE_WARNING : ROLE_BORDER);
    if (hop >= 0) {
        put_link(pens, link_name(gpu->info.hops[hop].link).text, rate_or_blank(path, app),
                 host_limits ? ROLE_BORDER : ROLE_WARNING, columns);
        put_box(pens, "bridge", "", ROLE_BORDER);
    }
    put_link(pens, gpu_attachment_name(gpu).text, rate_or_blank(link, app), link_role, columns);
    put_box(pens, card.text, "", ROLE_BORDER);
}
