/* Says in plain words what a rate has done, and what is likely to have caused it. */
#pragma once

#include "engine/base/units.h"
#include "engine/model/model.h"

/* Writes shifts that came together as one clause: "H2D fell 75% and D2H fell 75% when the link
 * retrained to Gen4 x4". */
void explain_shifts(const struct shift *const *shifts, size_t count, char *text, size_t capacity);
/* Writes a sentence such as "D2D fell 53% when python (4312) started; H2D and D2H held." Returns
 * false if there is nothing to say that is still true. */
bool explain_latest(const struct model *model, char *sentence, size_t capacity);
/* Sets `feeds` to whether host memory is as fast as every GPU's link, and writes a sentence about
 * the worst case. Returns false if the host's rate or the links are not known yet. */
bool explain_host(const struct model *model, enum rate_unit unit, bool *feeds, char *sentence,
                  size_t capacity);
