/* Names the function at an address in an ELF file. */
#pragma once

#include "engine/base/text.h"

/* Writes the name without its arguments or, if the file has no symbols, the file's name and the
 * offset. Returns false for CUDA's runtime, which may be linked statically. */
bool symbol_describe(const char *path, uint64_t offset, char *name, size_t capacity);
