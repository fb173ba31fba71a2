/* Files that scripts/embed.py compiles into the binary. */
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *name; /* without folder or extension */
    const char *data; /* followed by a NUL */
    size_t size_bytes;
};

struct embedded_folder {
    const struct embedded_file *files;
    int count;
};

extern const struct embedded_folder embedded_injection;
extern const struct embedded_folder embedded_kernels;
extern const struct embedded_folder embedded_samples;
extern const struct embedded_folder embedded_scenarios;
extern const struct embedded_folder embedded_themes;

/* Ignores case. -1 if there is no such file. */
int embedded_find(const struct embedded_folder *folder, const char *name);
