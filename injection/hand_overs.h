/* Finds the line of Python for which JAX's own thread uploads an array.
 *
 * The thread that hands an array over asks CUDA whether its address is pinned. The upload comes
 * later, from a staging buffer, and a small array may overtake a large one. Nothing but their
 * contents ties the two together, so their ends are compared. No data leaves the process.
 *
 * Any thread may call these, and none takes a lock. */
#pragma once

#include "injection/wire.h"

#include <stdbool.h>

/* Ignores a question that JAX did not ask. */
void hand_overs_add(uint64_t address, uint16_t stack, uint64_t now_ns);
/* Gives the stack that handed this upload over, or 0 if none was seen. */
uint16_t hand_overs_claim(uint64_t staged_address, uint64_t bytes, uint64_t now_ns);
/* Whether this call, with its native stack, is JAX's download or its upload of a scalar. Nothing
 * asks CUDA about those, but their line usually waits until they have begun. */
bool hand_overs_may_be_awaited(const struct wire_span *copy);
