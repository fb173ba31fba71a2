/* Printing results and messages. Text from outside has already been through text_copy. */
#pragma once

#include "engine/analysis/model.h"
#include "engine/base/units.h"

#include <jansson.h>
#include <stdio.h>

/* To standard error, as "bwscope: ...", with the next step on a line of its own. */
void print_fault(const struct fault *fault);
void print_warning(const char *format, ...) PRINTF_LIKE(1);
/* Breaks at spaces. The first line is taken to start at column `indent`, and the others are put
 * there. */
void print_wrapped(const char *text, int indent, int width);

/* Columns as wide as their cells. */
enum { TABLE_MOST_COLUMNS = 72 };
struct table {
    const char *alignment; /* 'l' or 'r' for each column; the last one repeats */
    size_t columns;
    struct label *cells;
    size_t count;
};

/* Cells are added row by row, the headings first. */
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2);
/* Leaves out columns that have only a heading. It frees the cells. */
void table_print(struct table *table);

/* A line that says SIMULATED, if the model is. */
void print_simulated(const struct model *model);
/* That line, and one for each GPU. */
void print_heading(const struct model *model);

void print_json(const json_t *value);
/* An array of objects. The first one's keys are the columns, without those that hold arrays or
 * objects, and "simulated" is added. No cell can become a formula. */
void print_csv(const json_t *rows, bool simulated);

/* Starts a gauge in Prometheus' text format. */
void prometheus_gauge(const char *name, const char *help);
/* Takes over `labels`, an object of strings, integers and booleans, or NULL. NAN is left out. */
void prometheus_value(const char *name, json_t *labels, double value);
/* The gauges for a model's GPUs and for a set of experiments' results. */
void print_prometheus(const struct model *model, uint64_t experiment_set);
