/* Huge pages that are ready for use. */
#pragma once

#include "engine/host/numa.h"
#include "engine/host/pages.h"

/* Memory that asks for huge pages, filled with one byte by several threads on the node. NULL if
 * there is no room. */
void *huge_pages_map(const struct numa *numa, int32_t node, uint64_t size_bytes, int filler);
void huge_pages_unmap(void *pages, uint64_t size_bytes);
