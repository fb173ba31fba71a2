/* A comparison as JSON. */
#pragma once

#include "engine/compare/compare.h"

#include <jansson.h>

/* The caller owns it. */
json_t *comparison_json(const struct comparison *comparison);
