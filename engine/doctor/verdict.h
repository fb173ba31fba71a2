/* The parts of a diagnosis besides the findings: the verdict, and the list of unchecked things. */
#pragma once

#include "engine/doctor/subject.h"

/* Call it once the findings are complete and sorted. */
void verdict_write(const struct named_model *sources, size_t source_count,
                   const struct subject *subjects, size_t count, struct diagnosis *diagnosis);
void unchecked_list_machine(const struct named_model *source, const struct expectations *expected,
                            struct diagnosis *diagnosis);
void unchecked_list(const struct subject *subject, const struct named_model *sources,
                    size_t source_count, struct diagnosis *diagnosis);
