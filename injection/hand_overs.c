#include "injection/hand_overs.h"

#include "injection/area.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* An upload begins within this time, and so much more for each byte that is staged. */
enum { WITHIN_NS = 250000000, STAGING_NS_PER_BYTE = 5 };
enum { KEPT = 32, END_BYTES = 64 };
/* Each of these outweighs all that follow it. A strided view is staged in another order, and
 * arrays of zeros all look alike, so the contents do not always decide. */
enum { SAME_CONTENTS = 8, UNCLAIMED = 4, USUAL_SIZE = 2, NO_SIZE_YET = 1 };

static struct hand_over {
    _Atomic uint64_t address, time_ns;
    _Atomic uint16_t stack;
    atomic_bool is_claimed;
} hand_overs[KEPT];
static atomic_uint added;
/* The size of each stack's last upload. */
static _Atomic uint64_t last_bytes[WIRE_CALL_STACKS];

void hand_overs_add(uint64_t address, uint16_t stack, uint64_t now_ns)
{
    const uint16_t caller = area->tables.stacks[stack].caller;
    if (!stack || caller >= WIRE_FILES || !strstr(area->tables.files[caller], "/jax_plugins/"))
        return;
    struct hand_over *own = &hand_overs[added++ % KEPT];
    own->address = address;
    own->stack = stack;
    own->is_claimed = false;
    own->time_ns = now_ns;
}

/* The array may be shorter than that, or freed. The kernel refuses where a load would crash. */
static bool read_ends(uint64_t address, uint64_t bytes, char ends[static 2 * END_BYTES])
{
    const size_t count = bytes < END_BYTES ? bytes : END_BYTES;
    const struct iovec to = {ends, 2 * count};
    // NOLINTNEXTLINE(*-int-to-ptr): the driver's arguments are read as numbers.
    const struct iovec from[] = {{(void *)address, count},
                                 {(void *)(address + bytes - count), count}};
    memset(ends, 0, (size_t)2 * END_BYTES);
    return process_vm_readv(getpid(), &to, 1, from, 2, 0) == (ssize_t)to.iov_len;
}

static bool have_same_ends(uint64_t address, uint64_t other_address, uint64_t bytes)
{
    char ends[2][2 * END_BYTES];
    return read_ends(address, bytes, ends[0]) && read_ends(other_address, bytes, ends[1]) &&
           memcmp(ends[0], ends[1], sizeof ends[0]) == 0;
}

static int weigh_without_contents(const struct hand_over *hand_over, uint64_t bytes)
{
    const uint64_t usual_bytes = last_bytes[hand_over->stack];
    return (hand_over->is_claimed ? 0 : UNCLAIMED) + (usual_bytes == bytes ? USUAL_SIZE : 0) +
           (usual_bytes == 0 ? NO_SIZE_YET : 0);
}

uint16_t hand_overs_claim(uint64_t staged_address, uint64_t bytes, uint64_t now_ns)
{
    const unsigned end = added;
    struct hand_over *best = NULL;
    int most = UNCLAIMED;
    for (unsigned back = 1; back <= KEPT; back++) {
        struct hand_over *own = &hand_overs[(end - back) % KEPT];
        if (!own->stack || own->time_ns + WITHIN_NS + bytes * STAGING_NS_PER_BYTE < now_ns)
            break;
        int weight = weigh_without_contents(own, bytes);
        if (weight + SAME_CONTENTS >= most && have_same_ends(own->address, staged_address, bytes))
            weight += SAME_CONTENTS;
        /* Among equals the earliest wins, since JAX takes them up in order. */
        if (weight >= most) {
            best = own;
            most = weight;
        }
    }
    if (!best)
        return 0;
    const uint16_t stack = best->stack;
    best->is_claimed = true;
    last_bytes[stack] = bytes;
    return stack;
}
