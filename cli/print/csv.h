/* CSV, from the rows of a report. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Prints an array of objects. The columns are the first object's keys, except those that hold
 * arrays or objects, plus "simulated". Text is escaped so that a spreadsheet cannot take it for a
 * formula. */
void print_csv(const json_t *rows, bool simulated);
