/* The report on a traced program, and the comparison of two. */
#pragma once

#include "cli/options.h"

#include <jansson.h>

/* Returns the worst of its findings. */
enum severity print_trace(const struct model *model, enum format format, enum rate_unit unit);
/* The table of what traces_compare gives. */
void print_trace_comparison(const json_t *comparison);
