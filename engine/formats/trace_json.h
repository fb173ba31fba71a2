/* A trace as JSON: a report's "trace" object, and a timeline. */
#pragma once

#include "engine/model/model.h"

#include <jansson.h>

/* The model must have a trace. */
json_t *trace_json(const struct trace *trace);
/* A row of "sites" with nothing in it, for a table that has only headings. */
json_t *trace_json_columns(const struct trace *trace);

/* A trace's typical steps in Chrome's trace format, which Perfetto opens. */
json_t *timeline_json(const struct model *model);
