/* Large pages need a right that no account has by default, so all pages are ordinary ones. */
#include "engine/host/pages.h"

#include "engine/os/windows/system.h"

void *pages_map(uint64_t size_bytes)
{
    return VirtualAlloc(NULL, size_bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void *pages_map_huge(uint64_t size_bytes)
{
    return pages_map(round_up(size_bytes, huge_page_bytes()));
}

void pages_unmap(void *pages, uint64_t size_bytes)
{
    (void)size_bytes;
    if (pages)
        VirtualFree(pages, 0, MEM_RELEASE);
}

uint64_t huge_page_bytes(void)
{
    return 2 * MIB;
}

bool huge_pages_were_refused(const void *pages)
{
    (void)pages;
    return true;
}
