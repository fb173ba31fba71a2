/* The user's folder of bwscope settings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Writes the path of `name` in that folder. Returns false if neither XDG_CONFIG_HOME nor HOME gives
 * a folder, or if the path does not fit. */
bool config_path(char *path, size_t capacity, const char *name);
