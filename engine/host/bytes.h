/* Moving and checking bytes with the CPU. */
#pragma once

#include "engine/base/common.h"

/* `offset` is where `bytes` lies in its buffer, so data that lands in the wrong place is caught. */
void pattern_fill(unsigned char *bytes, uint64_t offset, size_t size_bytes, uint64_t seed);
bool pattern_matches(const unsigned char *bytes, uint64_t offset, size_t size_bytes, uint64_t seed);

/* memcpy with stores that bypass the cache, and so never read the destination first. Any size and
 * alignment. It uses the widest vectors that the CPU has, and is plain memcpy off x86-64. */
void copy_past_cache(void *to, const void *from, size_t size_bytes);
