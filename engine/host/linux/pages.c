#include "engine/host/pages.h"

#include "engine/base/text.h"
#include "engine/host/linux/procfs.h"

#include <stdlib.h>
#include <sys/mman.h>

void *pages_map(uint64_t size_bytes)
{
    void *pages =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void *pages_map_huge(uint64_t size_bytes)
{
    /* A huge page starts at a multiple of its size, so more is mapped and the ends are cut off. */
    const uint64_t page_bytes = huge_page_bytes();
    size_bytes = round_up(size_bytes, page_bytes);
    char *mapped = pages_map(size_bytes + page_bytes);
    if (!mapped)
        return NULL;
    const uint64_t head_bytes = -(uintptr_t)mapped % page_bytes;
    if (head_bytes)
        pages_unmap(mapped, head_bytes);
    pages_unmap(mapped + head_bytes + size_bytes, page_bytes - head_bytes);
    madvise(mapped + head_bytes, size_bytes, MADV_HUGEPAGE);
    return mapped + head_bytes;
}

void pages_unmap(void *pages, uint64_t size_bytes)
{
    if (pages)
        munmap(pages, size_bytes);
}

uint64_t huge_page_bytes(void)
{
    const uint64_t told =
        leading_number(procfs_line("", "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size").text);
    return told ? told : 2 * MIB;
}

bool huge_pages_were_refused(const void *pages)
{
    FILE *file = procfs_open("/proc/self/smaps");
    if (!file)
        return false;
    uint64_t size_bytes = 0;
    bool refused = false;
    for (struct file_line line; fgets(line.text, sizeof line.text, file);) {
        char *dash = NULL;
        const uint64_t start = strtoull(line.text, &dash, 16);
        const uint64_t end = *dash == '-' ? strtoull(dash + 1, NULL, 16) : 0;
        const char *huge_kib = text_after(line.text, "AnonHugePages:");
        if (start <= (uintptr_t)pages && (uintptr_t)pages < end)
            size_bytes = end - start;
        if (size_bytes && huge_kib) {
            refused = KIB * leading_number(huge_kib) < size_bytes / 2;
            break;
        }
    }
    fclose(file);
    return refused;
}
