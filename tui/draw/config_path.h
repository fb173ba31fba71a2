/* The user's folder of bwscope settings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A path in it. False if there is no home to have one in. */
bool config_path(char *path, size_t capacity, const char *name);
