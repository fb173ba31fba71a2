/* A trace's typical steps in Chrome's trace format, which Perfetto opens. */
#pragma once

#include "engine/model/model.h"

#include <jansson.h>

json_t *timeline_json(const struct model *model);
