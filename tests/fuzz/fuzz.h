/* What the libFuzzer targets share. scripts/fuzz builds and runs them. */
#pragma once

#include "engine/model/model.h"

#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);

/* The bytes with a NUL after them. The caller frees it. */
static inline char *fuzz_text(const uint8_t *data, size_t size_bytes)
{
    return memcpy(allocate(size_bytes + 1, 1), data, size_bytes);
}

static inline void fuzz_require(bool holds)
{
    if (!holds)
        abort();
}

/* A refusal gives a reason, and one that is safe to print. */
static inline void fuzz_require_reason(const struct fault *fault)
{
    char harmless[sizeof fault->cause];
    text_copy(harmless, sizeof harmless, fault->cause);
    fuzz_require(fault->cause[0] && strcmp(harmless, fault->cause) == 0);
}

/* Asks of a model what the screen and the commands do, and that its report can be read back. */
void fuzz_use_model(const struct model *model);
