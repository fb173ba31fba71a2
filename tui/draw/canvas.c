#include "tui/draw/canvas.h"

#include <stdlib.h>

void canvas_reset(struct canvas *canvas, int width, int height)
{
    width = CLAMP(width, 1, CANVAS_MAX_COLUMNS);
    height = CLAMP(height, 1, CANVAS_MAX_ROWS);
    if (width != canvas->width || height != canvas->height) {
        free(canvas->cells);
        canvas->cells = allocate((size_t)width * (size_t)height, sizeof *canvas->cells);
    }
    canvas->width = width;
    canvas->height = height;
    canvas->hit_count = canvas->mistakes = 0;
    canvas_clear(canvas, (struct rect){0, 0, width, height});
}

void canvas_finish(struct canvas *canvas)
{
    free(canvas->cells);
    canvas->cells = NULL;
    canvas->width = canvas->height = 0;
}

struct cell *canvas_at(const struct canvas *canvas, int x, int y)
{
    const bool inside = x >= 0 && x < canvas->width && y >= 0 && y < canvas->height;
    return inside ? &canvas->cells[y * canvas->width + x] : NULL;
}

void canvas_put(struct canvas *canvas, int x, int y, uint32_t character, int style)
{
    struct cell *cell = canvas_at(canvas, x, y);
    canvas->mistakes += !cell || cell->is_text;
    if (cell)
        *cell = (struct cell){character, (uint8_t)(style % BOLD), style / BOLD % 2,
                              style / REVERSE % 2, style >= AS_TEXT};
}

void canvas_clear(struct canvas *canvas, struct rect area)
{
    for (int y = MAX(area.y, 0); y < MIN(area.y + area.height, canvas->height); y++)
        for (int x = MAX(area.x, 0); x < MIN(area.x + area.width, canvas->width); x++)
            canvas->cells[y * canvas->width + x] = (struct cell){.character = ' '};
}

struct rect canvas_box(struct canvas *canvas, struct rect area, enum role role)
{
    static const uint32_t corners[2][2] = {{U'╭', U'╮'}, {U'╰', U'╯'}};
    for (int y = 0; y < area.height; y++) {
        const bool edge = y == 0 || y == area.height - 1;
        for (int x = 0; x < area.width; x++) {
            const bool side = x == 0 || x == area.width - 1;
            if (edge || side)
                canvas_put(canvas, area.x + x, area.y + y,
                           !edge  ? U'│'
                           : side ? corners[y > 0][x > 0]
                                  : U'─',
                           (int)role);
        }
    }
    return rect_inset(area, 1, 1);
}

void canvas_add_hit(struct canvas *canvas, struct hit hit)
{
    if (canvas->hit_count < HIT_MAX)
        canvas->hits[canvas->hit_count++] = hit;
}

const struct hit *canvas_hit_at(const struct canvas *canvas, int x, int y)
{
    for (int i = canvas->hit_count; i-- > 0;) {
        const struct rect *area = &canvas->hits[i].area;
        if (x >= area->x && x < area->x + area->width && y >= area->y && y < area->y + area->height)
            return &canvas->hits[i];
    }
    return NULL;
}

void canvas_print(const struct canvas *canvas, enum charset charset, FILE *file)
{
    for (int y = 0; y < canvas->height; y++) {
        int length = canvas->width;
        while (length > 0 && canvas_at(canvas, length - 1, y)->character == ' ')
            length--;
        for (int x = 0; x < length; x++) {
            char bytes[4];
            fwrite(bytes, 1,
                   text_encode(glyph_in(charset, canvas_at(canvas, x, y)->character), bytes), file);
        }
        fputc('\n', file);
    }
}
