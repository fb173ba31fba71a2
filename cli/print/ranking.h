/* Ways of copying as a table, the fastest first. */
#pragma once

#include "engine/base/units.h"
#include "engine/model/model.h"

void print_ranking(const struct model *model, enum rate_unit unit);
