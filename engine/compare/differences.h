/* How two machines differ in what they are, as against what they measure. */
#pragma once

#include "engine/compare/compare.h"

/* For each GPU of B, its like in A, or -1: by UUID, or failing that by number. */
void gpus_match(const struct model *a, const struct model *b, int32_t like[GPU_MAX]);
/* The working GPUs of A that B has lost. One that B merely lacks counts only if B is the same
 * machine with fewer GPUs, or has no driver: otherwise it was left out, or was never there. */
uint64_t gpus_lost(const struct model *a, const struct model *b, const int32_t like[GPU_MAX]);
/* The working GPUs of A that B has left alone for being nearly full. */
uint64_t gpus_unmeasured(const struct model *a, const struct model *b, const int32_t like[GPU_MAX]);
/* What only one of them tells is no difference. */
void differences_list(const struct model *a, const struct model *b, const int32_t like[GPU_MAX],
                      struct comparison *comparison);
