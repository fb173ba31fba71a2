/* A frame as a grid of cells. Views draw here and know nothing of terminals. */
#pragma once

#include "tui/draw/glyph.h"
#include "tui/draw/rect.h"
#include "tui/draw/theme.h"

#include <stdio.h>

struct cell {
    uint32_t character;
    uint8_t role;
    bool bold, reverse;
    bool is_text; /* text must not be drawn over, while lines and graphs may be */
};

/* A style is a role, plus BOLD for bold text, and REVERSE for the role's colour as the background.
 * AS_TEXT sets the cell's `is_text`. */
enum { BOLD = 0x100, REVERSE = 0x200, AS_TEXT = 0x400 };

static inline bool cells_share_style(const struct cell *a, const struct cell *b)
{
    return a->role == b->role && a->bold == b->bold && a->reverse == b->reverse;
}

/* A clickable area. A click presses `key`, selects `gpu` or, on a graph, moves the cursor to the
 * time under that column. */
struct hit {
    struct rect area;
    char key[12];
    int gpu;
    int64_t first_ns, column_ns;
};
enum { HIT_MAX = 384, CANVAS_MAX_COLUMNS = 1000, CANVAS_MAX_ROWS = 500 };

struct canvas {
    int width, height;
    struct cell *cells;
    struct hit hits[HIT_MAX];
    int hit_count;
    int mistakes; /* cells drawn off the edge or over text; tests want none */
};

/* Resizes and clears the canvas. A zeroed struct is a valid canvas with no cells. */
void canvas_reset(struct canvas *canvas, int width, int height);
void canvas_finish(struct canvas *canvas);
/* NULL off the edge. */
struct cell *canvas_at(const struct canvas *canvas, int x, int y);
void canvas_put(struct canvas *canvas, int x, int y, uint32_t character, int style);
void canvas_clear(struct canvas *canvas, struct rect area);
/* Returns the inside. */
struct rect canvas_box(struct canvas *canvas, struct rect area, enum role role);
void canvas_add_hit(struct canvas *canvas, struct hit hit);
/* The topmost (last added) clickable area at a cell, or NULL. */
const struct hit *canvas_hit_at(const struct canvas *canvas, int x, int y);
/* As plain text. */
void canvas_print(const struct canvas *canvas, enum charset charset, FILE *file);
