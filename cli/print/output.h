/* Printing results and messages. Text from outside has already been through text_copy. */
#pragma once

#include "engine/base/units.h"
#include "engine/model/model.h"

#include <jansson.h>
#include <stdio.h>

/* To standard error, as "bwscope: ...", with the next step on a line of its own. */
void print_fault(const struct fault *fault);
void print_warning(const char *format, ...) PRINTF_LIKE(1);
/* Breaks at spaces. The first line is taken to start at column `indent`, and the others are put
 * there. */
void print_wrapped(const char *text, int indent, int most_columns);
/* So many columns, or fewer if standard output is a narrower terminal. */
int print_width(int most);

/* A line for each GPU, after one that says SIMULATED if the model is. */
void print_heading(const struct model *model);

/* A sentence about a GPU, after a table. */
void print_remark(const struct model *model, int gpu, const char *clause);

void print_json(const json_t *value);
