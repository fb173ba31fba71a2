/* Internal to the model: its list of results, and the index that finds one in constant time. */
#pragma once

#include "engine/model/model.h"

/* Replaces the result of the same GPU, experiment and spec, or adds one. */
void results_put(struct model *model, int gpu, const struct result *result);
void results_forget(struct model *model, enum experiment experiment);
