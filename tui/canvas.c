#include "tui/canvas.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void canvas_reset(struct canvas *canvas, int width, int height)
{
    width = CLAMP(width, 1, CANVAS_MOST_COLUMNS);
    height = CLAMP(height, 1, CANVAS_MOST_ROWS);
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

static void put_cell(struct canvas *canvas, int x, int y, uint32_t character, int style,
                     bool is_text)
{
    struct cell *cell = canvas_at(canvas, x, y);
    canvas->mistakes += !cell || cell->is_text;
    if (cell)
        *cell = (struct cell){character, (uint8_t)(style % BOLD), style >= BOLD, is_text};
}

void canvas_put(struct canvas *canvas, int x, int y, uint32_t character, int style)
{
    put_cell(canvas, x, y, character, style, false);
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
    if (canvas->hit_count < HIT_MOST)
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

uint32_t glyph_in(enum charset charset, uint32_t character)
{
    /* The Linux console's fonts have little beyond code page 437. */
    static const uint32_t twins[][3] = {
        {U'╭', U'┌', '+'}, {U'╮', U'┐', '+'}, {U'╰', U'└', '+'}, {U'╯', U'┘', '+'},
        {U'─', U'─', '-'}, {U'│', U'│', '|'}, {U'┤', U'┤', '|'}, {U'├', U'├', '+'},
        {U'┄', '-', '-'},  {U'┊', ':', ':'},  {U'→', U'→', '>'}, {U'←', U'←', '<'},
        {U'▲', U'▲', '^'}, {U'▼', U'▼', 'v'}, {U'◀', '<', '<'},  {U'●', '*', '*'},
        {U'·', U'·', '.'}, {U'…', '~', '~'},  {U'µ', U'µ', 'u'}, {U'°', U'°', ' '},
        {U'█', U'█', '#'}, {U'▀', U'▀', '"'}, {U'▄', U'▄', '-'}, {U'▁', '_', '_'},
        {U'▂', '_', '_'},  {U'▃', U'▄', '.'}, {U'▅', U'▄', '='}, {U'▆', U'█', '='},
        {U'▇', U'█', '#'}, {U'■', U'■', '#'}, {U'✓', '+', '+'},  {U'✗', 'x', 'x'},
        {U'━', U'═', '='}, {U'┃', U'║', '|'},
    };
    if (character < 0x80 || charset == CHARSET_UNICODE)
        return character;
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        if (twins[i][0] == character)
            return twins[i][charset];
    const bool braille = character >= 0x2800 && character <= 0x28ff;
    return braille ? ':' : charset == CHARSET_ASCII ? '?' : character;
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

struct rect rect_inset(struct rect area, int columns, int rows)
{
    return (struct rect){area.x + columns, area.y + rows, MAX(area.width - 2 * columns, 0),
                         MAX(area.height - 2 * rows, 0)};
}

struct rect rect_take_top(struct rect *area, int rows)
{
    rows = CLAMP(rows, 0, area->height);
    area->y += rows;
    area->height -= rows;
    return (struct rect){area->x, area->y - rows, area->width, rows};
}

struct rect rect_take_bottom(struct rect *area, int rows)
{
    rows = CLAMP(rows, 0, area->height);
    area->height -= rows;
    return (struct rect){area->x, area->y + area->height, area->width, rows};
}

struct rect rect_take_left(struct rect *area, int columns)
{
    columns = CLAMP(columns, 0, area->width);
    area->x += columns;
    area->width -= columns;
    return (struct rect){area->x - columns, area->y, columns, area->height};
}

struct rect rect_take_right(struct rect *area, int columns)
{
    columns = CLAMP(columns, 0, area->width);
    area->width -= columns;
    return (struct rect){area->x + area->width, area->y, columns, area->height};
}

struct pen pen_at(struct canvas *canvas, struct rect area, int row)
{
    return (struct pen){row >= 0 && row < area.height ? canvas : NULL, area.x, area.y + row,
                        area.x + area.width};
}

int pen_room(const struct pen *pen)
{
    return pen->end - pen->x;
}

static bool put_piece(struct pen *pen, int style, bool right, const char *format, va_list arguments)
{
    char piece[1024];
    vsnprintf(piece, sizeof piece, format, arguments);
    const int length = text_length(piece);
    if (length > pen_room(pen))
        return false;
    int x = right ? pen->end - length : pen->x;
    const char *text = piece;
    for (uint32_t character; pen->canvas && (character = text_next(&text));)
        put_cell(pen->canvas, x++, pen->y, character, style, true);
    *(right ? &pen->end : &pen->x) += right ? -length : length;
    return true;
}

bool pen_put(struct pen *pen, int style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const bool fitted = put_piece(pen, style, false, format, arguments);
    va_end(arguments);
    return fitted;
}

bool pen_put_right(struct pen *pen, int style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const bool fitted = put_piece(pen, style, true, format, arguments);
    va_end(arguments);
    return fitted;
}

void pen_prose(struct pen *pen, int style, const char *text)
{
    if (!pen_put(pen, style, "%s", text) && pen_room(pen) > 4)
        pen_put(pen, style, "%.*s…", (int)text_line_bytes(text, pen_room(pen) - 1), text);
}

bool pen_key(struct pen *pen, const char *shown, const char *key, int style, const char *text)
{
    struct hit hit = {{pen->x, pen->y, text_length(shown) + 1 + text_length(text), 1}, .gpu = -1};
    if (hit.area.width > pen_room(pen))
        return false;
    pen_put(pen, ROLE_KEY + BOLD, "%s", shown);
    pen_put(pen, style, " %s", text);
    text_copy(hit.key, sizeof hit.key, key);
    if (pen->canvas)
        canvas_add_hit(pen->canvas, hit);
    return true;
}

int canvas_paragraph(struct canvas *canvas, struct rect area, int style, const char *text)
{
    int row = 0;
    for (; *text && row < area.height; row++) {
        struct pen pen = pen_at(canvas, area, row);
        const size_t bytes = text_line_bytes(text, area.width);
        if (row == area.height - 1)
            pen_prose(&pen, style, text);
        else
            pen_put(&pen, style, "%.*s", (int)bytes, text);
        text += bytes + strspn(text + bytes, " ");
    }
    return row;
}
