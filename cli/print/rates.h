/* The tables of a model's results. */
#pragma once

#include "engine/base/units.h"
#include "engine/model/model.h"

void print_rates(const struct model *model, enum rate_unit unit);

/* Ways of copying as a table, the fastest first. */
void print_ranking(const struct model *model, enum rate_unit unit);
