/* CSV, from the rows of a report. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* An array of objects. The first one's keys are the columns, without those that hold arrays or
 * objects, and "simulated" is added. No cell can become a formula. */
void print_csv(const json_t *rows, bool simulated);
