/* Columns as wide as their cells. */
#pragma once

#include "engine/base/text.h"

enum { TABLE_MAX_COLUMNS = 24 };

struct table {
    const char *alignment; /* 'l' or 'r' for each column; the last one repeats */
    size_t columns;
    struct label *cells;
    size_t count;
};

/* `headings` has commas between them, and gives the number of columns. */
struct table table_start(const char *alignment, const char *headings);
/* Cells are added row by row. */
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2);
/* Leaves out columns that have only a heading. It frees the cells. */
void table_print(struct table *table);
