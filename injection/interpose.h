/* Takes the place of another library's functions in a process that is already running, as
 * LD_PRELOAD would have from its start. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct stand_in {
    const char *name;
    uintptr_t original; /* 0 if there is no such function */
    uintptr_t replacement;
};

/* This holds for code that is linked with a function, and for any that looks it up later. */
void interpose(const struct stand_in *stand_ins, size_t count);
