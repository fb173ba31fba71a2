/* A lock-free queue of fixed-size items for one producer thread and one consumer thread.
 *
 * Both indices run freely and are masked on use, so full and empty need no spare slot. Each side
 * writes only its own index, on a cache line of its own. */
#pragma once

#include "engine/base/common.h"

struct ring;

/* `capacity` is a power of two. */
struct ring *ring_create(size_t capacity, size_t item_bytes);
void ring_destroy(struct ring *ring);

/* Producer. False if the ring is full: the caller holds the item and tries again. */
bool ring_push(struct ring *ring, const void *item);
/* Producer, for items that may be lost. Once only an eighth of the ring is free, the item is
 * dropped and counted, which keeps that room for ring_push. */
void ring_offer(struct ring *ring, const void *item);
/* Producer. How many items ring_push would take now. */
size_t ring_room(const struct ring *ring);

/* Consumer. The oldest item, valid until it is popped, or NULL. */
const void *ring_peek(const struct ring *ring);
bool ring_pop(struct ring *ring, void *item);

/* Any thread. */
uint64_t ring_dropped(const struct ring *ring);
