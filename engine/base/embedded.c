#include "engine/base/embedded.h"

#include "engine/base/text.h"

int embedded_find(const struct embedded_folder *folder, const char *name)
{
    for (int i = 0; i < folder->count; i++)
        if (text_same(folder->files[i].name, name))
            return i;
    return -1;
}
