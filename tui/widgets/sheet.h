/* A framed sheet of lines that scrolls. A sheet with only `inside.width` set draws nothing, and
 * just counts lines. */
#pragma once

#include "tui/draw/pen.h"

struct sheet {
    struct canvas *canvas;
    struct rect frame, inside;
    int scroll, lines;
};

struct sheet sheet_open(struct canvas *canvas, struct rect area, const char *title, int scroll);
struct pen sheet_line(struct sheet *sheet);
/* Writes wrapped text, indented by `indent` columns. `term`, which may be empty, goes in the first
 * line's indent. */
void sheet_paragraph(struct sheet *sheet, int indent, const char *term, int style,
                     const char *text);
/* The same without an indent, from a format. */
void sheet_text(struct sheet *sheet, int style, const char *format, ...) PRINTF_LIKE(3);
/* Writes "more" on the border if some lines are hidden. Returns how far it can be scrolled. */
int sheet_close(const struct sheet *sheet);
