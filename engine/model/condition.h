/* The model's own: what a GPU's readings add up to, and the markers that they raise. */
#pragma once

#include "engine/model/model.h"

/* Called before the model takes the reading. */
void condition_follow(struct model *model, int gpu, const struct telemetry *now);
