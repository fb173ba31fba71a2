#include "tui/widgets/gauge.h"

#include <math.h>

void gauge_bar(struct pen *pen, int columns, double share, enum ramp ramp)
{
    columns = MIN(columns, pen_room(pen));
    for (int i = 0; i < columns; i++) {
        const bool filled = share > 0 && (i == 0 || i + 0.5 <= share * columns);
        pen_put(pen, (int)(filled ? role_of(ramp, (i + 1.0) / columns) : ROLE_BORDER),
                filled ? "■" : "·");
    }
}

void gauge_against_range(struct pen *pen, int columns, double share, double low, double high,
                         enum ramp ramp)
{
    columns = MIN(columns, pen_room(pen));
    for (int i = 0; i < columns; i++) {
        const double at = (i + 0.5) / columns;
        const bool filled = share > 0 && (i == 0 || at <= share);
        const bool normal = at >= low && at <= high;
        const enum role role = normal ? ROLE_GOOD : filled ? role_of(ramp, at) : ROLE_BORDER;
        pen_put(pen, (int)role, filled ? "■" : normal ? "━" : "·");
    }
}

int gauge_digits(struct canvas *canvas, int x, int y, int style, const char *text)
{
    /* Five rows of three pixels, in octal from the top. */
    static const unsigned shapes[] = {075557, 026227, 071747, 071717, 055711,
                                      074717, 074757, 071111, 075757, 075717};
    static const uint32_t halves[] = {' ', U'▄', U'▀', U'█'};
    int width = 0;
    for (; *text; text++) {
        const bool digit = *text >= '0' && *text <= '9';
        const unsigned shape = (digit ? shapes[*text - '0'] : 04U) << 3U;
        const int columns = digit ? 3 : 1;
        for (unsigned cell = 0; canvas && cell < GAUGE_DIGIT_ROWS * (unsigned)columns; cell++) {
            const unsigned row = cell % GAUGE_DIGIT_ROWS;
            const unsigned upper = 17 - 6 * row - cell / GAUGE_DIGIT_ROWS;
            canvas_put(canvas, x + width + (int)(cell / GAUGE_DIGIT_ROWS), y + (int)row,
                       halves[(shape >> upper & 1U) * 2 + (shape >> (upper - 3) & 1U)], style);
        }
        width += columns + 1;
    }
    return width - 1;
}

void bar_draw(struct pen pen, double share, enum ramp ramp, uint32_t glyph)
{
    const int columns = pen_room(&pen);
    for (int i = 0;
         pen.canvas && share > 0 && i < columns && (i == 0 || i + 0.5 <= share * columns); i++)
        canvas_put(pen.canvas, pen.x + i, pen.y, glyph, (int)role_of(ramp, (i + 0.5) / columns));
}

void bar_mark(struct pen pen, double share, uint32_t glyph, enum role role)
{
    const int columns = pen_room(&pen);
    if (pen.canvas && columns > 0 && share >= 0 && share <= 1)
        canvas_put(pen.canvas, pen.x + MIN((int)lround(share * columns), columns - 1), pen.y, glyph,
                   (int)role);
}
