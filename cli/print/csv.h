/* CSV, from the rows of a report. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Prints an array of objects. The columns are the first object's keys, except those that hold
 * arrays or objects, plus "simulated". Text is escaped so that a spreadsheet cannot take it for a
 * formula. */
void print_csv(const json_t *rows, bool simulated);
/* One line of such a table, for rows that come one by one. A `row` of NULL gives the headings. */
void print_csv_line(json_t *columns, const json_t *row, bool simulated);
