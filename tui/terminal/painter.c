#include "tui/terminal/painter.h"

#include <stdlib.h>

enum { FOREGROUND = 38, BACKGROUND = 48 };

void painter_forget(struct painter *painter)
{
    free(painter->shown);
    *painter = (struct painter){.is_colourless = painter->is_colourless};
}

static void put_colour(FILE *terminal, int layer, int32_t colour)
{
    if (colour != COLOUR_DEFAULT)
        fprintf(terminal, ";%d;2;%d;%d;%d", layer, colour / 65536, colour / 256 % 256,
                colour % 256);
}

/* `theme` is NULL for no colours. */
static void put_style(FILE *terminal, const struct cell *cell, const struct theme *theme)
{
    const bool reverse = cell->reverse || (!theme && cell->role == ROLE_SELECTED);
    fprintf(terminal, "\033[0%s%s", cell->bold ? ";1" : "", reverse ? ";7" : "");
    if (theme) {
        put_colour(terminal, FOREGROUND, theme->colours[cell->role]);
        put_colour(terminal, BACKGROUND, theme_background(theme, (enum role)cell->role));
    }
    fputc('m', terminal);
}

void painter_show(struct painter *painter, const struct canvas *canvas, const struct theme *theme,
                  enum charset charset, FILE *terminal)
{
    if (painter->width != canvas->width || painter->height != canvas->height) {
        painter_forget(painter);
        /* No cell holds the character 0, so every one differs from these. */
        *painter = (struct painter){
            allocate((size_t)canvas->width * (size_t)canvas->height, sizeof *painter->shown),
            canvas->width, canvas->height, painter->is_colourless};
    }
    const struct cell *last = NULL;
    for (int i = 0; i < canvas->width * canvas->height; i++) {
        const struct cell *cell = &canvas->cells[i];
        struct cell *shown = &painter->shown[i];
        if (cell->character == shown->character && cells_share_style(cell, shown))
            continue;
        if (!last || last + 1 != cell || i % canvas->width == 0)
            fprintf(terminal, "\033[%d;%dH", i / canvas->width + 1, i % canvas->width + 1);
        if (!last || !cells_share_style(cell, last))
            put_style(terminal, cell, painter->is_colourless ? NULL : theme);
        char bytes[4];
        fwrite(bytes, 1, text_encode(glyph_in_one_cell(charset, cell->character), bytes), terminal);
        *shown = *cell;
        last = cell;
    }
    /* ncurses believes that the cursor is at home, with no attributes. */
    if (last)
        fputs("\033[0m\033[H", terminal);
    fflush(terminal);
}
