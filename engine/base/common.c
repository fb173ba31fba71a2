#include "engine/base/common.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CACHE_LINE_BYTES = 64 };

void *allocate(size_t count, size_t size)
{
    const size_t bytes = round_up(MAX(count * size, 1), CACHE_LINE_BYTES);
    void *memory = aligned_alloc(CACHE_LINE_BYTES, bytes);
    if (!memory)
        abort();
    return memset(memory, 0, bytes);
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

int64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}
