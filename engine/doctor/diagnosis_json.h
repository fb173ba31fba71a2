/* A diagnosis as JSON. The caller owns it. */
#pragma once

#include "engine/doctor/doctor.h"

#include <jansson.h>

/* The report of one model, or those of several under "sources", with the findings added. */
json_t *diagnosis_json(const struct diagnosis *diagnosis, const struct named_model *sources,
                       size_t count);
/* Adds only "status", "healthy", "verdict", "findings" and "unchecked" to a report. */
void diagnosis_write_fields(const struct diagnosis *diagnosis, json_t *report);
