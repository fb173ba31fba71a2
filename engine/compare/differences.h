/* How two machines differ in hardware and software, as opposed to measured rates. */
#pragma once

#include "engine/compare/compare.h"

/* Fills `like` with the matching GPU in A for each GPU of B, or -1. GPUs are matched by UUID, by
 * host and address or, failing those, by number. */
void gpus_match(const struct named_model *run_a, const struct named_model *run_b,
                int32_t like[GPU_MAX]);
/* The GPUs that work in A and have failed or are missing in B. A missing GPU counts only if B is
 * the same machine with fewer GPUs, or has no driver: otherwise it was just not selected, or was
 * never there. */
uint64_t gpus_lost(const struct named_model *run_a, const struct named_model *run_b,
                   const int32_t like[GPU_MAX]);
/* The GPUs that work in A and that B skipped because their memory was nearly full. */
uint64_t gpus_unmeasured(const struct model *a, const struct model *b, const int32_t like[GPU_MAX]);
/* Adds the differences to `comparison`. A property that only one side reports is skipped. */
void differences_list(const struct model *a, const struct model *b, const int32_t like[GPU_MAX],
                      struct comparison *comparison);
