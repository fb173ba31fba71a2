#include "tui/widgets/sheet.h"

#include <string.h>

struct sheet sheet_open(struct canvas *canvas, struct rect area, const char *title, int scroll)
{
    canvas_clear(canvas, area);
    const struct rect inside = canvas_box(canvas, area, ROLE_FOCUS);
    struct pen pen = pen_on_border(canvas, area, 0);
    pen_put(&pen, ROLE_TITLE + BOLD, " %s ", title);
    return (struct sheet){canvas, area, rect_inset(inside, 1, 0), scroll, 0};
}

struct pen sheet_line(struct sheet *sheet)
{
    return pen_at(sheet->canvas, sheet->inside, sheet->lines++ - sheet->scroll);
}

void sheet_paragraph(struct sheet *sheet, int indent, const char *term, int style, const char *text)
{
    enum { READABLE_COLUMNS = 120 };
    for (bool first = true; *text; first = false) {
        struct pen pen = sheet_line(sheet);
        pen_put(&pen, ROLE_DIM, "%-*s", indent, first ? term : "");
        const size_t bytes = text_line_bytes(text, MIN(pen_room(&pen), READABLE_COLUMNS));
        pen_put(&pen, style, "%.*s", (int)bytes, text);
        text += bytes + strspn(text + bytes, " ");
    }
}

void sheet_text(struct sheet *sheet, int style, const char *format, ...)
{
    char text[1024];
    FORMAT_INTO(text, sizeof text, format);
    sheet_paragraph(sheet, 0, "", style, text);
}

int sheet_close(const struct sheet *sheet)
{
    const int max = MAX(sheet->lines - sheet->inside.height, 0);
    struct pen pen = pen_on_border(sheet->canvas, sheet->frame, sheet->frame.height - 1);
    if (max > 0)
        pen_put_right(&pen, ROLE_KEY, sheet->scroll < max ? " ▼ more " : " ▲ more ");
    return max;
}
