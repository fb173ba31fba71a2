/* Internal to the model: finds the cause of a shift. */
#pragma once

#include "engine/model/model.h"

struct blame blame_for(const struct model *model, const struct shift *shift);
