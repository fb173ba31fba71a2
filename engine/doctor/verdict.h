/* What stands around the findings: the verdict before them, and what was left unchecked. */
#pragma once

#include "engine/doctor/subject.h"

/* The findings are complete and in order. */
void verdict_write(const struct named_model *sources, size_t source_count,
                   const struct subject *subjects, size_t count, struct diagnosis *diagnosis);
void unchecked_list_machine(const struct named_model *source, struct diagnosis *diagnosis);
void unchecked_list(const struct subject *subject, const struct named_model *sources,
                    size_t source_count, struct diagnosis *diagnosis);
