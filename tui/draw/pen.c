#include "tui/draw/pen.h"

#include <stdarg.h>
#include <string.h>

struct pen pen_at(struct canvas *canvas, struct rect area, int row)
{
    return (struct pen){row >= 0 && row < area.height ? canvas : NULL, area.x, area.y + row,
                        area.x + area.width};
}

struct pen pen_on_border(struct canvas *canvas, struct rect box, int row)
{
    return pen_at(canvas, rect_inset(box, 2, 0), row);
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
        canvas_put(pen->canvas, x++, pen->y, character, style + AS_TEXT);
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

void pen_add_hit(struct pen from, int end, const char *key)
{
    struct hit hit = {{from.x, from.y, end - from.x, 1}, .gpu = -1};
    text_copy(hit.key, sizeof hit.key, key);
    if (from.canvas)
        canvas_add_hit(from.canvas, hit);
}

bool pen_key(struct pen *pen, const char *shown, const char *key, int style, const char *text)
{
    const int end = pen->x + text_length(shown) + 1 + text_length(text);
    if (end > pen->end)
        return false;
    pen_add_hit(*pen, end, key);
    pen_put(pen, ROLE_KEY + BOLD, "%s", shown);
    pen_put(pen, style, " %s", text);
    return true;
}

int pen_paragraph(struct canvas *canvas, struct rect area, int style, const char *text)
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

void pen_centred(struct canvas *canvas, struct rect area, int style, const char *text)
{
    const int width = MIN(text_length(text), MAX(area.width - 2, 0));
    rect_take_top(&area, (area.height - 1) / 2);
    pen_paragraph(canvas, rect_inset(area, (area.width - width) / 2, 0), style, text);
}
