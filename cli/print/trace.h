/* The report on a traced program. */
#pragma once

#include "cli/options.h"

/* The model must have a trace. */
void print_trace(const struct model *model, enum format format, enum rate_unit unit);
