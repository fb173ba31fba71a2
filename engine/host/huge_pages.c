#include "engine/host/huge_pages.h"

#include "engine/base/text.h"
#include "engine/host/bytes.h"
#include "engine/host/linux/procfs.h"
#include "engine/host/thread_pool.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define USUAL_PAGE_BYTES (2 * MIB)
/* The kernel clears each new page on the thread that touches it, and one core cannot fill the
 * memory bus. */
enum { THREADS_MAX = 8, PAGES_PER_THREAD_MIN = 2 };

struct filling {
    char *pages;
    uint64_t size_bytes, page_bytes;
    int filler;
    _Atomic uint64_t taken_bytes;
};

uint64_t huge_page_bytes(const char *root)
{
    const uint64_t told = leading_number(
        procfs_line("", "%s/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", root).text);
    return told ? told : USUAL_PAGE_BYTES;
}

static void fill_pages(void *context, int thread)
{
    (void)thread;
    struct filling *filling = context;
    for (uint64_t at;
         (at = atomic_fetch_add(&filling->taken_bytes, filling->page_bytes)) < filling->size_bytes;)
        memset(filling->pages + at, filling->filler, filling->page_bytes);
}

void *huge_pages_map(const struct numa *numa, int32_t node, uint64_t size_bytes, int filler)
{
    const uint64_t page_bytes = huge_page_bytes("");
    /* A huge page starts at a multiple of its size, so more is mapped and the ends are cut off. */
    size_bytes = round_up(size_bytes, page_bytes);
    char *mapped = pages_map(size_bytes + page_bytes);
    if (!mapped)
        return NULL;
    const uint64_t head_bytes = -(uintptr_t)mapped % page_bytes;
    struct filling filling = {mapped + head_bytes, size_bytes, page_bytes, filler, 0};
    if (head_bytes)
        pages_unmap(mapped, head_bytes);
    pages_unmap(filling.pages + size_bytes, page_bytes - head_bytes);
    madvise(filling.pages, size_bytes, MADV_HUGEPAGE);

    const int cores = numa_thread_count(numa, node);
    const int threads =
        (int)MIN(size_bytes / page_bytes / PAGES_PER_THREAD_MIN, (uint64_t)MIN(cores, THREADS_MAX));
    struct thread_pool *pool = threads > 1 ? thread_pool_create(numa, node, threads, false) : NULL;
    if (pool)
        thread_pool_run(pool, fill_pages, &filling);
    else
        fill_pages(&filling, 0);
    thread_pool_destroy(pool);
    return filling.pages;
}

void huge_pages_unmap(void *pages, uint64_t size_bytes)
{
    pages_unmap(pages, round_up(size_bytes, huge_page_bytes("")));
}

bool huge_pages_were_refused(const char *root, const void *pages)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/self/smaps", root);
    FILE *file = fopen(path, "re");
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
