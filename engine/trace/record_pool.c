#include "engine/trace/record_pool.h"

#include <stdlib.h>

enum { TAKEN = WIRE_KIND_COUNT, LOOKED_AHEAD = 64 };

void record_pool_finish(struct record_pool *pool)
{
    free(pool->waiting.items);
    free(pool->taken.items);
}

static int by_correlation(const void *first, const void *second)
{
    const struct wire_span *a = first;
    const struct wire_span *b = second;
    if (a->correlation != b->correlation)
        return a->correlation < b->correlation ? -1 : 1;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

void record_pool_sort(struct record_pool *pool)
{
    if (pool->waiting.count)
        qsort(pool->waiting.items, pool->waiting.count, sizeof *pool->waiting.items,
              by_correlation);
    pool->next = 0;
}

static size_t first_from(const struct record_pool *pool, const struct wire_span *key)
{
    size_t low = 0;
    for (size_t high = pool->waiting.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (by_correlation(&pool->waiting.items[middle], key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_id(const struct record_pool *pool, size_t index, const struct wire_span *call)
{
    return index < pool->waiting.count &&
           pool->waiting.items[index].correlation == call->correlation;
}

static void take(struct record_pool *pool, struct wire_span *record)
{
    LIST_ADD(pool->taken, *record);
    record->kind = TAKEN;
}

void record_pool_take(struct record_pool *pool, const struct wire_span *call)
{
    pool->taken.count = 0;
    for (size_t i = first_from(pool, &(struct wire_span){.correlation = call->correlation});
         has_id(pool, i, call) && pool->waiting.items[i].kind != TAKEN; i++)
        take(pool, &pool->waiting.items[i]);
}

static bool fits(const struct wire_span *record, const struct wire_span *call)
{
    if (record->kind == TAKEN || !record->graph_node != (call->kind == WIRE_COPY_CALL))
        return false;
    return call->direction == WIRE_UNSTATED ||
           (record->bytes == call->bytes &&
            (record->direction == call->direction || record->direction == WIRE_PEER));
}

/* A launch's records end where a node of the graph comes again. */
void record_pool_take_in_order(struct record_pool *pool, const struct wire_span *call)
{
    size_t first = first_from(pool, call);
    pool->taken.count = 0;
    if (has_id(pool, pool->next, call))
        first = MAX(first, pool->next);
    while (has_id(pool, first, call) && pool->waiting.items[first].kind == TAKEN)
        pool->next = first++;
    for (size_t i = first; has_id(pool, i, call) && i - first < LOOKED_AHEAD + pool->taken.count;
         i++) {
        struct wire_span *record = &pool->waiting.items[i];
        if (!fits(record, call))
            continue;
        if (pool->taken.count && record->graph_node == pool->taken.items[0].graph_node)
            return;
        take(pool, record);
    }
}

void record_pool_sweep(struct record_pool *pool, int64_t until_ns)
{
    size_t kept = 0;
    pool->taken.count = 0;
    for (size_t i = 0; i < pool->waiting.count; i++) {
        struct wire_span *record = &pool->waiting.items[i];
        if (record->kind != TAKEN && (int64_t)record->end_ns < until_ns)
            take(pool, record);
        if (record->kind != TAKEN)
            pool->waiting.items[kept++] = *record;
    }
    pool->waiting.count = kept;
}
