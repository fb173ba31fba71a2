/* Memory straight from the system. */
#pragma once

#include "engine/base/common.h"

/* Untouched pages, as a large malloc gives; NULL if there is no room. */
void *pages_map(uint64_t size_bytes);
/* The same in whole huge pages, where the system gives them. There are 512 times fewer of those to
 * fault in and to lock. */
void *pages_map_huge(uint64_t size_bytes);
/* The size is as it was mapped, so for huge pages it is rounded up. */
void pages_unmap(void *pages, uint64_t size_bytes);
/* 2 MiB on x86, and 512 MiB on Arm with 64 KiB pages. */
uint64_t huge_page_bytes(void);
/* Whether the system says that under half of the mapping has huge pages. */
bool huge_pages_were_refused(const void *pages);
