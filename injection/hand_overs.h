/* Finds the line of Python for which JAX's own thread uploads an array.
 *
 * The thread that hands an array over asks CUDA whether its address is pinned. The upload comes
 * later, from a staging buffer, and a small array may overtake a large one. Nothing but their
 * contents ties the two together, so their ends are compared. No data leaves the process.
 *
 * Any thread may call these, and neither takes a lock. */
#pragma once

#include <stdint.h>

/* Ignores a question that JAX did not ask. */
void hand_overs_add(uint64_t address, uint16_t stack, uint64_t now_ns);
/* Gives the stack that handed this upload over, or 0 if none was seen. */
uint16_t hand_overs_claim(uint64_t staged_address, uint64_t bytes, uint64_t now_ns);
