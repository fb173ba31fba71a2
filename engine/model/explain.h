/* Says in plain words what a rate has done, and what is likely to have caused it. */
#pragma once

#include "engine/model/model.h"

/* Writes a sentence such as "D2D fell 53% when python (4312) started; H2D and D2H held." Returns
 * false if no rate has shifted in the last 30 seconds. */
bool explain_latest(const struct model *model, char *sentence, size_t capacity);
/* Sets `feeds` to whether host memory is as fast as every GPU's link, and writes a sentence about
 * the worst case. Returns false if the host's rate or the links are not known yet. */
bool explain_host(const struct model *model, bool *feeds, char *sentence, size_t capacity);
