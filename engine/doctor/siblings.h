/* The usual rates among GPUs of one name and hosts with one CPU, for finding the odd one out. */
#pragma once

#include "engine/doctor/subject.h"

/* Fills in each subject's `siblings`, `sibling_count` and `usual_host_gb_per_s`. */
void siblings_find(struct subject *subjects, size_t count);
