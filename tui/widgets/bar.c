#include "tui/widgets/bar.h"

#include <math.h>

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
