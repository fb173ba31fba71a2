#include "engine/host/huge_pages.h"

#include "engine/host/thread_pool.h"

#include <stdatomic.h>
#include <string.h>

/* The kernel clears each new page on the thread that touches it, and one core cannot fill the
 * memory bus. */
enum { THREADS_MAX = 8, PAGES_PER_THREAD_MIN = 2 };

struct filling {
    char *pages;
    uint64_t size_bytes, page_bytes;
    int filler;
    _Atomic uint64_t taken_bytes;
};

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
    const uint64_t page_bytes = huge_page_bytes();
    size_bytes = round_up(size_bytes, page_bytes);
    struct filling filling = {pages_map_huge(size_bytes), size_bytes, page_bytes, filler, 0};
    if (!filling.pages)
        return NULL;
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
    pages_unmap(pages, round_up(size_bytes, huge_page_bytes()));
}
