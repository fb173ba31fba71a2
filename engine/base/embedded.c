#include "engine/base/embedded.h"

#include <strings.h>

int embedded_find(const struct embedded_folder *folder, const char *name)
{
    for (int i = 0; i < folder->count; i++)
        if (strcasecmp(folder->files[i].name, name) == 0)
            return i;
    return -1;
}
