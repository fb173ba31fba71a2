/* A framed sheet of lines that scrolls. Zeroed but for the width of `inside`, it only counts them.
 */
#pragma once

#include "tui/draw/pen.h"

struct sheet {
    struct canvas *canvas;
    struct rect frame, inside;
    int scroll, lines;
};

struct sheet sheet_open(struct canvas *canvas, struct rect area, const char *title, int scroll);
struct pen sheet_line(struct sheet *sheet);
/* Wrapped. `term`, which may be empty, stands in the first `indent` columns. */
void sheet_paragraph(struct sheet *sheet, int indent, const char *term, int style,
                     const char *text);
/* Says if there is more. Returns how far it could be scrolled. */
int sheet_close(const struct sheet *sheet);
