/* A frame as a grid of cells. Views draw here and know nothing of terminals. */
#pragma once

#include "tui/theme.h"

#include <stdio.h>

struct rect {
    int x, y, width, height;
};

struct cell {
    uint32_t character;
    uint8_t role;
    bool bold;
    bool is_text; /* as against lines and graphs, which may be drawn over */
};

/* Add this to a role. */
enum { BOLD = 0x100 };

/* What a click somewhere means: a key, a GPU to select, and for a graph the time under each column.
 */
struct hit {
    struct rect area;
    char key[12];
    int gpu;
    int64_t first_ns, column_ns;
};
enum { HIT_MOST = 384, CANVAS_MOST_COLUMNS = 1000, CANVAS_MOST_ROWS = 500 };

enum charset { CHARSET_UNICODE, CHARSET_CONSOLE, CHARSET_ASCII };

struct canvas {
    int width, height;
    struct cell *cells;
    struct hit hits[HIT_MOST];
    int hit_count;
    int mistakes; /* cells drawn off the edge or over text; tests want none */
};

/* Blanks it at a size. Zeroed memory is a canvas with no cells. */
void canvas_reset(struct canvas *canvas, int width, int height);
void canvas_finish(struct canvas *canvas);
/* NULL off the edge. */
struct cell *canvas_at(const struct canvas *canvas, int x, int y);
void canvas_put(struct canvas *canvas, int x, int y, uint32_t character, int style);
void canvas_clear(struct canvas *canvas, struct rect area);
/* Returns the inside. */
struct rect canvas_box(struct canvas *canvas, struct rect area, enum role role);
void canvas_add_hit(struct canvas *canvas, struct hit hit);
/* The one added last, or NULL. */
const struct hit *canvas_hit_at(const struct canvas *canvas, int x, int y);
/* As plain text. */
void canvas_print(const struct canvas *canvas, enum charset charset, FILE *file);
/* The character, or its nearest likeness that the charset has. */
uint32_t glyph_in(enum charset charset, uint32_t character);

struct rect rect_inset(struct rect area, int columns, int rows);
/* These cut a strip off `area` and return it. */
struct rect rect_take_top(struct rect *area, int rows);
struct rect rect_take_bottom(struct rect *area, int rows);
struct rect rect_take_left(struct rect *area, int columns);
struct rect rect_take_right(struct rect *area, int columns);

/* Writes along one row, from either end. A piece is written whole or not at all, so no number is
 * ever cut; write what matters most first. */
struct pen {
    struct canvas *canvas; /* NULL for a row that is out of sight */
    int x, y, end;
};

struct pen pen_at(struct canvas *canvas, struct rect area, int row);
int pen_room(const struct pen *pen);
bool pen_put(struct pen *pen, int style, const char *format, ...) PRINTF_LIKE(3);
bool pen_put_right(struct pen *pen, int style, const char *format, ...) PRINTF_LIKE(3);
/* As many whole words as fit, and an ellipsis if that is not all. */
void pen_prose(struct pen *pen, int style, const char *text);
/* A key and what it stands for, which can be clicked. */
bool pen_key(struct pen *pen, const char *shown, const char *key, int style, const char *text);
/* Wraps text over an area's rows. Returns how many it used. */
int canvas_paragraph(struct canvas *canvas, struct rect area, int style, const char *text);
