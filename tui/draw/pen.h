/* Text on a canvas. */
#pragma once

#include "tui/draw/canvas.h"

/* Writes along one row, from either end. A piece is written whole or not at all, so no number is
 * ever cut; write what matters most first. */
struct pen {
    struct canvas *canvas; /* NULL for a row that is out of sight */
    int x, y, end;
};

struct pen pen_at(struct canvas *canvas, struct rect area, int row);
/* Along the top or bottom edge of a box, clear of its corners. */
struct pen pen_on_border(struct canvas *canvas, struct rect box, int row);
int pen_room(const struct pen *pen);
bool pen_put(struct pen *pen, int style, const char *format, ...) PRINTF_LIKE(3);
bool pen_put_right(struct pen *pen, int style, const char *format, ...) PRINTF_LIKE(3);
/* As many whole words as fit, and an ellipsis if that is not all. */
void pen_prose(struct pen *pen, int style, const char *text);
/* Makes a click on the row, from the pen up to `end`, press a key. */
void pen_add_hit(struct pen from, int end, const char *key);
/* A key and what it stands for, which can be clicked. */
bool pen_key(struct pen *pen, const char *shown, const char *key, int style, const char *text);
/* Wraps text over an area's rows. Returns how many it used. */
int pen_paragraph(struct canvas *canvas, struct rect area, int style, const char *text);

/* A line or two in the middle of an area. */
void pen_centred(struct canvas *canvas, struct rect area, int style, const char *text);
