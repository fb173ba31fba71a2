#include "engine/trace/pinned_memory.h"

#include <string.h>

enum { RANGES_MAX = 1 << 16 };

static int64_t plain(uint64_t address)
{
    return (int64_t)(address % (UINT64_C(1) << 56U));
}

void pinned_memory_add(struct pinned_memory *memory, uint64_t address, uint64_t size_bytes)
{
    const struct interval range = {plain(address), plain(address) + plain(size_bytes)};
    pinned_memory_remove(memory, address);
    const size_t at = LIST_BEFORE(memory->ranges, range.start_ns);
    if (memory->ranges.count == RANGES_MAX)
        return;
    LIST_ADD(memory->ranges, range);
    struct interval *ranges = memory->ranges.items;
    memmove(ranges + at + 1, ranges + at, (memory->ranges.count - 1 - at) * sizeof *ranges);
    ranges[at] = range;
}

void pinned_memory_remove(struct pinned_memory *memory, uint64_t address)
{
    const size_t at = LIST_BEFORE(memory->ranges, plain(address));
    struct interval *ranges = memory->ranges.items;
    if (at < memory->ranges.count && ranges[at].start_ns == plain(address))
        memmove(ranges + at, ranges + at + 1, (--memory->ranges.count - at) * sizeof *ranges);
}

static bool holds(const struct pinned_memory *memory, uint64_t address)
{
    const size_t after = LIST_BEFORE(memory->ranges, plain(address) + 1);
    return after > 0 && memory->ranges.items[after - 1].end_ns > plain(address);
}

void pinned_memory_classify(const struct pinned_memory *memory, struct wire_span *call)
{
    if (call->direction == WIRE_D2D || call->direction == WIRE_PEER) {
        const uint64_t source = call->host_address;
        const uint64_t destination = call->gpu_address;
        if (holds(memory, source)) {
            call->direction = holds(memory, destination) ? WIRE_H2H : WIRE_H2D;
        } else if (holds(memory, destination)) {
            call->direction = WIRE_D2H;
            call->host_address = destination;
            call->gpu_address = source;
        }
    }
    call->memory = WIRE_NOT_HOST;
    if (call->direction == WIRE_H2D || call->direction == WIRE_D2H)
        call->memory = holds(memory, call->host_address) ? WIRE_PINNED : WIRE_PAGEABLE;
}
