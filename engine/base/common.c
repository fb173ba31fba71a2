#include "engine/base/common.h"

#include <stdlib.h>

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(MAX(count, 1), MAX(size, 1));
    if (!memory)
        abort();
    return memory;
}

void *grow(void *items, size_t count, size_t size)
{
    const bool full = (count & (count - 1)) == 0;
    if (full)
        items = realloc(items, MAX(2 * count, 1) * size);
    if (!items)
        abort();
    return items;
}
