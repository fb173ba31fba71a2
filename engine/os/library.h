/* Shared libraries opened at run time, so that the binary starts without them. */
#pragma once

#include "engine/base/common.h"

/* A function to look up, and the offset of its pointer in the caller's table. */
struct symbol {
    const char *name;
    size_t offset;
};

/* The files of NVIDIA's driver. */
extern const char cuda_library[], nvml_library[];

/* Fills the table, with NULL for each missing symbol. False if the library is not there. It is
 * never closed, since a driver's threads may outlive every handle. */
bool library_load(const char *file, const struct symbol *symbols, size_t count, void *table);
