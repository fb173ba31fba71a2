/* The host memory that a process has pinned. It tells the kind of a copy that has no record. */
#pragma once

#include "engine/trace/timeline.h"
#include "injection/wire.h"

/* Zeroed memory holds none. The intervals are of addresses. */
struct pinned_memory {
    LIST_OF(struct interval) ranges;
};

void pinned_memory_add(struct pinned_memory *memory, uint64_t address, uint64_t size_bytes);
void pinned_memory_remove(struct pinned_memory *memory, uint64_t address);
/* Gives a call's span its kind of host memory. A call for D2D also takes pinned addresses, as when
 * JAX copies from pinned_host, so its direction is put right. */
void pinned_memory_classify(const struct pinned_memory *memory, struct wire_span *call);
