/* Internal to the model: sums up a GPU's telemetry readings as its condition, and adds markers when
 * its link, throttling or replay counter changes. */
#pragma once

#include "engine/model/model.h"

/* Call it before the model stores the reading, since it compares with the previous one. */
void condition_follow(struct model *model, int gpu, const struct telemetry *now);
/* Forgets all but the link, so that a new examination is not judged by an earlier one's readings.
 */
void condition_restart(struct condition *condition);
/* The reasons that really hold the GPU back. Some cards always name their power cap at rest. */
uint64_t condition_throttles(const struct telemetry *now);
