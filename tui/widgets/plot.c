#include "tui/widgets/plot.h"

#include <math.h>

enum { BRAILLE = 0x2800, DOT_ROWS = 4 };

/* A braille dot's bit, by its column and by its row from the top. */
static const uint32_t dots[2][DOT_ROWS] = {{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}};

static uint32_t dots_in(const struct cell *cell)
{
    return cell && cell->character >= BRAILLE && cell->character <= BRAILLE + 0xff
               ? cell->character - BRAILLE
               : 0;
}

/* How many of a row's `steps` are filled. Any measured value, even 0, fills the lowest step. */
static int filled_steps(double height, int rows, int row, int steps)
{
    const int total = isnan(height) ? 0 : MAX((int)lround(CLAMP(height, 0, 1) * rows * steps), 1);
    return CLAMP(total - row * steps, 0, steps);
}

static uint32_t fill_glyph(const struct plot *plot, const double pair[static 2], int row)
{
    const int rows = plot->area.height;
    if (plot->style != GRAPH_BRAILLE) {
        const int eighths = filled_steps(fmin(pair[0], pair[1]), rows, row, 8);
        const uint32_t block = eighths ? U'▁' + (uint32_t)eighths - 1 : ' ';
        return glyph_in(plot->style == GRAPH_ASCII ? CHARSET_ASCII : CHARSET_UNICODE, block);
    }
    uint32_t bits = 0;
    for (int side = 0; side < 2; side++)
        for (int dot = filled_steps(pair[side], rows, row, DOT_ROWS); dot > 0; dot--)
            bits |= dots[side][DOT_ROWS - dot];
    return bits ? BRAILLE + bits : ' ';
}

void plot_fill(const struct plot *plot, const double *heights, enum ramp ramp)
{
    const struct rect area = plot->area;
    for (int column = 0; column < area.width; column++, heights += 2) {
        for (int row = 0; row < area.height; row++) {
            const uint32_t glyph = fill_glyph(plot, heights, row);
            if (glyph == ' ')
                break;
            canvas_put(plot->canvas, area.x + column, area.y + area.height - 1 - row, glyph,
                       (int)role_of(ramp, (row + 1.0) / area.height));
        }
    }
}

static int dot_row(const struct plot *plot, double height)
{
    const int count = plot->area.height * DOT_ROWS;
    return CLAMP(count - (int)lround(CLAMP(height, 0, 1) * count), 0, count - 1);
}

/* Whether the fill reaches two dots above this one, so that a line can show as a gap in it. */
static bool is_covered(const struct plot *plot, int column, int dot)
{
    const int above = dot - 2;
    const struct cell *cell =
        canvas_at(plot->canvas, plot->area.x + column, plot->area.y + above / DOT_ROWS);
    return above >= 0 && dots_in(cell) & dots[1][above % DOT_ROWS];
}

void plot_level(const struct plot *plot, double height, enum role role, bool over)
{
    if (plot->area.height == 0 || isnan(height))
        return;
    const int dot = dot_row(plot, height);
    const int y = plot->area.y + dot / DOT_ROWS;
    const uint32_t line = dots[0][dot % DOT_ROWS] | (over ? dots[1][dot % DOT_ROWS] : 0);
    const uint32_t glyph = plot->style == GRAPH_BRAILLE ? BRAILLE + line
                           : plot->style == GRAPH_ASCII ? '-'
                                                        : U'┄';
    for (int column = 0; column < plot->area.width; column++) {
        struct cell *cell = canvas_at(plot->canvas, plot->area.x + column, y);
        if (!cell)
            continue;
        const uint32_t present = dots_in(cell);
        if (present && over && is_covered(plot, column, dot))
            cell->character &= ~line;
        else if (present)
            cell->character |= line;
        else if (cell->character == ' ' || (over && column % 3 == 0))
            canvas_put(plot->canvas, plot->area.x + column, y, glyph, (int)role);
        if (over && cell->role < ROLE_GRADIENTS)
            cell->role = (uint8_t)role;
    }
}

void plot_upright(const struct plot *plot, int column, enum role role, bool over)
{
    for (int row = 0; column >= 0 && column < plot->area.width && row < plot->area.height; row++) {
        const struct cell *cell =
            canvas_at(plot->canvas, plot->area.x + column, plot->area.y + row);
        if (cell && !cell->is_text && (over || cell->role < ROLE_GRADIENTS))
            canvas_put(plot->canvas, plot->area.x + column, plot->area.y + row, over ? U'│' : U'┊',
                       (int)role);
    }
}

void plot_line(const struct plot *plot, double x0, double y0, double x1, double y1, enum role role)
{
    const struct rect area = plot->area;
    if (area.width == 0 || area.height == 0 || isnan(x0 + y0 + x1 + y1))
        return;
    const double length =
        fmax(fabs(x1 - x0) * area.width * 2, fabs(y1 - y0) * area.height * DOT_ROWS);
    const int steps = (int)fmin(length, 4000) + 1;
    for (int step = 0; step <= steps; step++) {
        const double share = (double)step / steps;
        const int x = (int)lround(CLAMP(x0 + (x1 - x0) * share, 0, 1) * (2 * area.width - 1));
        const int y = dot_row(plot, y0 + (y1 - y0) * share);
        const struct cell *cell = canvas_at(plot->canvas, area.x + x / 2, area.y + y / DOT_ROWS);
        const uint32_t half = y % DOT_ROWS < 2 ? U'▀' : U'▄';
        const uint32_t kept = cell && cell->role == role ? dots_in(cell) : 0;
        const uint32_t glyph = plot->style == GRAPH_BRAILLE
                                   ? BRAILLE + (kept | dots[x % 2][y % DOT_ROWS])
                               : plot->style == GRAPH_ASCII ? '*'
                                                            : half;
        canvas_put(plot->canvas, area.x + x / 2, area.y + y / DOT_ROWS, glyph, (int)role);
    }
}

struct rect plot_axis(struct canvas *canvas, struct rect area, double top)
{
    const struct rect axis = rect_take_left(&area, AXIS_COLUMNS);
    for (int row = 0; row < axis.height; row++) {
        const bool middle = axis.height >= 7 && row == axis.height / 2;
        const bool labelled = row == 0 || row == axis.height - 1 || middle;
        struct pen pen = pen_at(canvas, axis, row);
        pen_put_right(&pen, ROLE_BORDER, labelled ? "┤" : "│");
        if (labelled && top > 0)
            pen_put_right(&pen, ROLE_AXIS, "%s",
                          format_number(row == 0 ? top
                                        : middle ? top / 2
                                                 : 0)
                              .text);
    }
    return area;
}

double plot_round_up(double value)
{
    static const double steps[] = {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10};
    if (!(value > 0))
        return NAN;
    const double power = pow(10, floor(log10(value)));
    size_t i = 0;
    while (i + 1 < COUNT_OF(steps) && steps[i] * power < value)
        i++;
    return steps[i] * power;
}
