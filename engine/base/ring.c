#include "engine/base/ring.h"

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Two lines apart, because processors fetch cache lines in pairs. */
enum { APART_BYTES = 128 };

struct ring {
    size_t capacity;
    size_t item_bytes;
    unsigned char *items;
    char gap_before_tail[APART_BYTES];
    atomic_size_t tail; /* the producer's */
    _Atomic uint64_t dropped;
    char gap_before_head[APART_BYTES];
    atomic_size_t head; /* the consumer's */
};

struct ring *ring_create(size_t capacity, size_t item_bytes)
{
    assert(capacity > 0 && (capacity & (capacity - 1)) == 0);
    struct ring *ring = allocate(1, sizeof *ring);
    ring->capacity = capacity;
    ring->item_bytes = item_bytes;
    /* Touched now, so that the producer never waits for a page. */
    ring->items = memset(allocate(capacity, item_bytes), 0, capacity * item_bytes);
    return ring;
}

void ring_destroy(struct ring *ring)
{
    if (ring)
        free(ring->items);
    free(ring);
}

static void *slot(const struct ring *ring, size_t index)
{
    return ring->items + (index & (ring->capacity - 1)) * ring->item_bytes;
}

size_t ring_room(const struct ring *ring)
{
    /* Acquire: the consumer has finished reading every slot before its head. */
    const size_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
    return ring->capacity - (atomic_load_explicit(&ring->tail, memory_order_relaxed) - head);
}

bool ring_push(struct ring *ring, const void *item)
{
    if (ring_room(ring) == 0)
        return false;
    const size_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
    memcpy(slot(ring, tail), item, ring->item_bytes);
    /* Release: the item is whole before the consumer can see it. */
    atomic_store_explicit(&ring->tail, tail + 1, memory_order_release);
    return true;
}

void ring_offer(struct ring *ring, const void *item)
{
    if (ring_room(ring) <= ring->capacity / 8 || !ring_push(ring, item))
        atomic_fetch_add_explicit(&ring->dropped, 1, memory_order_relaxed);
}

const void *ring_peek(const struct ring *ring)
{
    const size_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    /* Acquire: pairs with the release in ring_push. */
    const size_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
    return head == tail ? NULL : slot(ring, head);
}

bool ring_pop(struct ring *ring, void *item)
{
    const void *oldest = ring_peek(ring);
    if (!oldest)
        return false;
    memcpy(item, oldest, ring->item_bytes);
    /* Release: the copy is made before the producer may reuse the slot. */
    atomic_fetch_add_explicit(&ring->head, 1, memory_order_release);
    return true;
}

uint64_t ring_dropped(const struct ring *ring)
{
    return atomic_load_explicit(&ring->dropped, memory_order_relaxed);
}
