/* Diagnoses and comparisons as JSON. The caller owns what these return. */
#pragma once

#include "engine/compare/compare.h"
#include "engine/import/runs.h"

#include <jansson.h>

/* The report of one source, or those of several under "sources", with the findings added. */
json_t *diagnosis_json(const struct diagnosis *diagnosis, const struct named_model *sources,
                       size_t count);
json_t *comparison_json(const struct comparison *comparison);
json_t *remarks_json(const struct runs *runs);

bool sources_simulated(const struct named_model *sources, size_t count);
