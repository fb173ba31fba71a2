/* Says in plain words what a rate has done, and what is likely to have caused it. */
#pragma once

#include "engine/model/model.h"

/* "D2D fell 53% when python (4312) started; H2D and D2H did not move." False if no rate has shifted
 * in the last half minute. */
bool explain_latest(const struct model *model, char *sentence, size_t capacity);
/* Whether host memory can feed the GPUs' links. False until that is known. */
bool explain_host(const struct model *model, bool *feeds, char *sentence, size_t capacity);
