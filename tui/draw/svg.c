#include "tui/draw/svg.h"

#include <string.h>

/* In pixels. A monospaced letter is 0.6 of its size wide, so the font's size is 16.6. */
enum { CELL_WIDTH = 10, CELL_HEIGHT = 20, BASELINE = 15, MARGIN = 10, DOT_PITCH = 5, DOT_SIZE = 3 };
enum { DARK_TEXT = 0xdcdfe4, DARK_BACKGROUND = 0x12141a };

/* Cells side by side that have one style. */
struct run {
    const struct cell *cells;
    int count, x, y;
    unsigned ink, paper;
};

static unsigned or_else(int32_t colour, int32_t fallback)
{
    return (unsigned)(colour == COLOUR_DEFAULT ? fallback : colour);
}

static bool is_braille(uint32_t character)
{
    return character >= 0x2800 && character <= 0x28ff;
}

static bool is_block(uint32_t character)
{
    return character >= U'▀' && character <= U'█';
}

/* The path of a frame's character, from the middle of its cell; NULL for any other character. */
static const char *line_path(uint32_t character)
{
    static const struct {
        uint32_t character;
        const char *path;
    } lines[] = {
        {U'─', "m-5 0h10"},
        {U'│', "m0-10v20"},
        {U'┤', "h-5m5-10v20"},
        {U'├', "h5m-5-10v20"},
        {U'╭', "m0 10v-5q0-5 5-5"},
        {U'╮', "m0 10v-5q0-5-5-5"},
        {U'╰', "m0-10v5q0 5 5 5"},
        {U'╯', "m0-10v5q0 5-5 5"},
        {U'┊', "m0-9v3m0 4v3m0 4v3"},
        {U'┄', "m-4 0h3m2 0h3"},
        {U'━', "m-5-1h10m0 1h-10m0 1h10"},
        {U'┃', "m-1-10v20m1 0v-20m1 0v20"},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (lines[i].character == character)
            return lines[i].path;
    return NULL;
}

static bool is_letter(uint32_t character)
{
    return character != ' ' && !is_braille(character) && !is_block(character) &&
           !line_path(character);
}

static bool has_dot(const struct run *run, int column, int row)
{
    static const uint32_t bits[2][4] = {{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}};
    return column < 2 * run->count && is_braille(run->cells[column / 2].character) &&
           run->cells[column / 2].character & bits[column % 2][row];
}

/* Each unbroken row of dots is one dashed stroke, which keeps a full graph small. */
static void write_dots(const struct run *run, FILE *file)
{
    bool any = false;
    for (int row = 0; row < 4; row++) {
        for (int column = 0; column < 2 * run->count; column++) {
            const int first = column;
            while (has_dot(run, column, row))
                column++;
            if (column == first)
                continue;
            if (!any)
                fprintf(file,
                        "<path stroke=\"#%06x\" stroke-width=\"3\" stroke-dasharray=\"3 2\" d=\"",
                        run->ink);
            any = true;
            fprintf(file, "M%d %d.5h%d", run->x + 1 + first * DOT_PITCH,
                    run->y + 2 + row * DOT_PITCH, (column - first - 1) * DOT_PITCH + DOT_SIZE);
        }
    }
    fputs(any ? "\"/>\n" : "", file);
}

static void write_lines(const struct run *run, FILE *file)
{
    bool any = false;
    for (int i = 0; i < run->count; i++) {
        const char *path = line_path(run->cells[i].character);
        if (path && !any)
            fprintf(file, "<path stroke=\"#%06x\" fill=\"none\" d=\"", run->ink);
        if (path)
            fprintf(file, "M%d.5 %d.5%s", run->x + i * CELL_WIDTH + CELL_WIDTH / 2 - 1,
                    run->y + CELL_HEIGHT / 2 - 1, path);
        any |= path != NULL;
    }
    fputs(any ? "\"/>\n" : "", file);
}

static void write_rectangle(FILE *file, struct rect area, unsigned colour)
{
    fprintf(file,
            "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#%06x\" "
            "shape-rendering=\"crispEdges\"/>\n",
            area.x, area.y, area.width, area.height, colour);
}

static void write_blocks(const struct run *run, FILE *file)
{
    for (int first = 0, end = 1; first < run->count; first = end++) {
        const uint32_t character = run->cells[first].character;
        while (end < run->count && run->cells[end].character == character)
            end++;
        if (!is_block(character))
            continue;
        const bool upper = character == U'▀';
        const int height = CELL_HEIGHT * (upper ? 4 : (int)(character - U'▀')) / 8;
        write_rectangle(file,
                        (struct rect){run->x + first * CELL_WIDTH,
                                      run->y + (upper ? 0 : CELL_HEIGHT - height),
                                      (end - first) * CELL_WIDTH, height},
                        run->ink);
    }
}

/* Names come from outside, so only plain ASCII is written as it is. */
static void write_letter(uint32_t character, FILE *file)
{
    if (character < ' ' || character == 0xfffe || character == 0xffff)
        fputc('?', file);
    else if (character > '~' || strchr("<>&\"'", (int)character))
        fprintf(file, "&#%u;", character);
    else
        fputc((int)character, file);
}

/* Each word is placed by itself, and so is each symbol, which may come from another font. A font of
 * another width then cannot pull a row out of line. */
static void write_words(const struct run *run, FILE *file)
{
    for (int i = 0; i < run->count;) {
        if (!is_letter(run->cells[i].character)) {
            i++;
            continue;
        }
        fprintf(file, "<text x=\"%d\" y=\"%d\" fill=\"#%06x\"%s>", run->x + i * CELL_WIDTH,
                run->y + BASELINE, run->ink, run->cells->bold ? " font-weight=\"bold\"" : "");
        do
            write_letter(run->cells[i++].character, file);
        while (i < run->count && run->cells[i].character != ' ' &&
               MAX(run->cells[i - 1].character, run->cells[i].character) <= '~');
        fputs("</text>\n", file);
    }
}

static struct run run_at(const struct canvas *canvas, const struct theme *theme, int x, int y)
{
    const struct cell *cells = canvas_at(canvas, x, y);
    const unsigned colours[2] = {
        or_else(theme->colours[cells->role], DARK_TEXT),
        or_else(theme_background(theme, (enum role)cells->role), DARK_BACKGROUND)};
    struct run run = {cells,
                      1,
                      MARGIN + x * CELL_WIDTH,
                      MARGIN + y * CELL_HEIGHT,
                      colours[cells->reverse],
                      colours[!cells->reverse]};
    while (x + run.count < canvas->width && cells_share_style(cells, cells + run.count))
        run.count++;
    return run;
}

void svg_write(const struct canvas *canvas, const struct theme *theme, FILE *file)
{
    const struct rect whole = {0, 0, canvas->width * CELL_WIDTH + 2 * MARGIN,
                               canvas->height * CELL_HEIGHT + 2 * MARGIN};
    const unsigned paper = or_else(theme->background, DARK_BACKGROUND);
    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d "
            "%d\" "
            "font-family=\"'DejaVu Sans Mono', Menlo, 'Liberation Mono', 'Cascadia Mono', "
            "monospace\" font-size=\"16.6\">\n",
            whole.width, whole.height, whole.width, whole.height);
    write_rectangle(file, whole, paper);
    for (int y = 0; y < canvas->height; y++) {
        for (int x = 0; x < canvas->width;) {
            const struct run run = run_at(canvas, theme, x, y);
            if (run.paper != paper)
                write_rectangle(file,
                                (struct rect){run.x, run.y, run.count * CELL_WIDTH, CELL_HEIGHT},
                                run.paper);
            write_blocks(&run, file);
            write_lines(&run, file);
            write_dots(&run, file);
            write_words(&run, file);
            x += run.count;
        }
    }
    fputs("</svg>\n", file);
}
