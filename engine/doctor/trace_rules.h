/* Judges a traced program: do its copies hold it back, and what would mending them gain? */
#pragma once

#include "engine/doctor/doctor.h"
#include "engine/model/trace_summary.h"

/* The worst finding comes first. `unchecked` gets the trace's troubles, and what it cannot see. */
void trace_judge(const struct model *model, const struct trace_summary *summary,
                 enum rate_unit unit, struct diagnosis *diagnosis);
