#include "engine/import/grid.h"

#include "engine/base/units.h"

#include <math.h>
#include <string.h>

/* Each cell, and the sum, is rounded to two decimals. */
#define CELL_ROUNDING 0.0051

bool paste_number(const char *word, double *value)
{
    struct label number = label("%s", word);
    char *comma = strchr(number.text, ',');
    /* A comma is a decimal comma unless three digits follow, when it could separate thousands. */
    if (comma && strlen(comma + 1) != 3)
        *comma = '.';
    const char *rest = parse_decimal(number.text, value);
    return rest && !*rest;
}

const char *paste_next_word(const char *text, struct label *word)
{
    const size_t length = strcspn(text, " ");
    *word = label("%.*s", (int)length, text);
    return text + length + (text[length] == ' ');
}

void grid_clear(struct grid *grid)
{
    memset(grid, 0, offsetof(struct grid, rows));
}

/* Appends a GPU's number, which must be above the one before. */
static bool add_number(const char *word, int32_t numbers[static GPU_MAX], int *count)
{
    int32_t gpu = 0;
    if (!text_to_int(word, *count ? numbers[*count - 1] + 1 : 0, GPU_MAX - 1, &gpu))
        return false;
    numbers[(*count)++] = gpu;
    return true;
}

void grid_read_header(struct grid *grid, const char *line)
{
    grid->damaged |= grid->column_count > 0;
    grid->has_header = true;
    for (struct label word; *line && !grid->damaged;) {
        line = paste_next_word(line, &word);
        grid->damaged = !add_number(word.text, grid->columns, &grid->column_count);
    }
}

/* A cell always has two decimals, so one with any other number was cut short or run together. */
static bool read_cell(const char *word, double *value)
{
    const char *point = strpbrk(word, ".,");
    *value = NAN;
    return text_same(word, "N/A") || (point && strlen(point) == 3 && paste_number(word, value));
}

void grid_read_row(struct grid *grid, const char *line, int64_t number)
{
    struct label word;
    grid->line = grid->line ? grid->line : number;
    line = paste_next_word(line, &word);
    grid->damaged = grid->damaged || !add_number(word.text, grid->rows, &grid->row_count);
    int count = 0;
    for (; *line && !grid->damaged; count++) {
        line = paste_next_word(line, &word);
        grid->damaged =
            count == GPU_MAX || !read_cell(word.text, &grid->cells[grid->row_count - 1][count]);
    }
    /* Without its line of numbers, the columns are the GPUs from 0 on. */
    while (!grid->has_header && !grid->damaged && grid->row_count == 1 &&
           grid->column_count < count) {
        grid->columns[grid->column_count] = grid->column_count;
        grid->column_count++;
    }
    grid->damaged |= count == 0 || count != grid->column_count;
}

bool grid_is_whole(const struct grid *grid, double sum)
{
    double total = 0;
    for (int row = 0; row < grid->row_count && !grid->damaged; row++)
        for (int column = 0; column < grid->column_count; column++)
            total += fmax(grid->cells[row][column], 0);
    /* The sum has six digits in some versions. */
    const double slack = CELL_ROUNDING * (grid->row_count * grid->column_count + 1) + total * 1e-5;
    return !grid->damaged && !(fabs(total - sum) > slack);
}
