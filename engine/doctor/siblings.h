/* What is usual among like GPUs and like hosts, for finding the odd one out. */
#pragma once

#include "engine/doctor/subject.h"

/* Fills in each subject's `siblings`, `sibling_count` and `usual_host_gb_per_s`. */
void siblings_find(struct subject *subjects, size_t count);
