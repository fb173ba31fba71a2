/* Transparent huge pages. There are 512 times fewer of them to fault in and to lock. */
#pragma once

#include "engine/host/numa.h"

/* Memory that asks for huge pages, filled with one byte by several threads on the node. NULL if
 * there is no room. */
void *huge_pages_map(const struct numa *numa, int32_t node, uint64_t size_bytes, int filler);
void huge_pages_unmap(void *pages, uint64_t size_bytes);
/* Whether Linux says that under half of the mapping has huge pages. `root` is "" for the real
 * /proc. */
bool huge_pages_were_refused(const char *root, const void *pages);
/* 2 MiB on x86, and 512 MiB on Arm with 64 KiB pages. */
uint64_t huge_page_bytes(const char *root);
