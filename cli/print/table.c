#include "cli/print/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct table table_start(const char *alignment, const char *headings)
{
    struct table table = {alignment};
    for (struct label heading; text_next_item(&headings, &heading); table.columns++)
        table_cell(&table, "%s", heading.text);
    return table;
}

void table_cell(struct table *table, const char *format, ...)
{
    struct label cell;
    FORMAT_INTO(cell.text, sizeof cell.text, format);
    APPEND(table->cells, table->count, cell);
}

void table_print(struct table *table)
{
    int widths[TABLE_MAX_COLUMNS] = {0};
    bool used[TABLE_MAX_COLUMNS] = {false};
    for (size_t i = 0; i < table->count; i++) {
        const size_t column = i % table->columns;
        const int length = text_length(table->cells[i].text);
        widths[column] = MAX(widths[column], length);
        used[column] = used[column] || (i >= table->columns && length > 0);
    }
    int gap = 0; /* spaces are printed only before text, so that no line ends in spaces */
    for (size_t i = 0; table->count > table->columns && i < table->count; i++) {
        const size_t column = i % table->columns;
        const char *text = table->cells[i].text;
        const int spare = widths[column] - text_length(text);
        const bool right = table->alignment[MIN(column, strlen(table->alignment) - 1)] == 'r';
        if (used[column] && text[0]) {
            printf("%*s%s", gap + (right ? spare : 0), "", text);
            gap = 2 + (right ? 0 : spare);
        } else if (used[column]) {
            gap += 2 + spare;
        }
        if (column + 1 == table->columns) {
            putchar('\n');
            gap = 0;
        }
    }
    free(table->cells);
    table->cells = NULL;
    table->count = 0;
}
