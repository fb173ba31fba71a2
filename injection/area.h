/* This process's end of the shared memory. Any thread may call these, and none takes a lock. */
#pragma once

#include "injection/wire.h"

#include <stdbool.h>

/* No page is smaller. */
enum { PAGE_BYTES = 4096 };

extern struct wire_area *area;

/* Makes the memory. Call it once, first. */
bool area_create(void);
/* Hands it to the bwscope that listens on this socket. False if there is none. */
bool area_share(const char *socket_name);

/* If the ring is full, it counts the span as dropped and returns false. */
bool area_put(const struct wire_span *span);
bool area_is_full(void);

/* These add to a table, and give 0 once it is full. Samples leave room for calls. */
uint16_t area_add_file(const char *path);
uint16_t area_add_frame(const struct wire_frame *frame, bool for_sample);
uint16_t area_add_stack(const uint16_t *frames, uint16_t depth);

/* A cache of what has been added, by a hash of it. It gives 0 for what it has forgotten. */
uint16_t cache_find(uint64_t hash);
void cache_keep(uint64_t hash, uint16_t entry);

uint64_t hash_bytes(uint64_t hash, const void *bytes, uint64_t count);
