/* Names the function that an address is in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Writes the name without its arguments or, if the file has no symbols, the file's name and the
 * offset. Returns false for code of CUDA's own, even where its runtime is linked statically. */
bool symbol_describe(const void *address, char *name, size_t capacity);
