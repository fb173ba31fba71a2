/* Python's tables from instructions to lines. Its own function for them needs a code object that
 * stays alive, which another thread's does not. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* How many lines after its function's first one the instruction at a byte `position` is. */
int python_lines_after(int minor, const uint8_t *table, size_t size_bytes, int position);
