/* Seeded random numbers. */
#pragma once

#include <stdint.h>

/* The next of a sequence that depends on the first state alone. */
uint64_t random_next(uint64_t *state);
/* From 0 up to, but not including, 1. */
double random_unit(uint64_t *state);
/* About normal, with mean 0 and deviation 1, and never beyond 3. */
double random_normal(uint64_t *state);
