#include "tui/draw/config_path.h"

#include <stdio.h>
#include <stdlib.h>

bool config_path(char *path, size_t capacity, const char *name)
{
    const char *base = getenv("XDG_CONFIG_HOME");
    const bool named = base && base[0] == '/';
    base = named ? base : getenv("HOME");
    return base && base[0] &&
           snprintf(path, capacity, "%s%s/bwscope/%s", base, named ? "" : "/.config", name) <
               (int)capacity;
}
