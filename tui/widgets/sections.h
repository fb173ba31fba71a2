/* A view made of two sheets of text and bars, arranged to suit the room. */
#pragma once

#include "tui/app/app.h"
#include "tui/widgets/sheet.h"

struct page {
    struct sheet sheet;
    int bar_rows; /* 0 packs it tight: bars of one row, and no space between groups */
};

struct section {
    const char *title;
    /* Called several times for each frame: first to count its lines, and then to draw them. */
    void (*write)(struct page *page, const struct app *app);
};

/* Returns how far it could be scrolled. */
int sections_draw(struct canvas *canvas, const struct app *app, struct rect body,
                  const struct section sections[static 2]);

/* In GB/s: the rate of a full bar, and of a dotted line across it, or NAN for none. */
struct bar_axis {
    double max, line;
};

void page_bar(struct page *page, const struct app *app, const char *name, const char *detail,
              double gb_per_s, struct bar_axis axis, enum ramp ramp);
/* Writes why a GPU failed, in place of its bars. Returns false if it has not failed. */
bool page_failure(struct page *page, const struct app *app, int gpu);
/* A blank line between groups, if there is one to spare. */
void page_space(struct page *page);
