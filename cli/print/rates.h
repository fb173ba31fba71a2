/* The table of a model's results. */
#pragma once

#include "engine/analysis/model.h"
#include "engine/base/units.h"

void print_rates(const struct model *model, enum rate_unit unit);
