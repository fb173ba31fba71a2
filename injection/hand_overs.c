#include "injection/hand_overs.h"

#include "injection/area.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* An upload begins within this time of its turn, and so much more for each byte that is staged. */
enum { WITHIN_NS = 250000000, STAGING_NS_PER_BYTE = 5 };
/* A model's weights are handed over far faster than they are staged. */
enum { KEPT = 4096 };
/* Each read costs its thread about a microsecond. */
enum { END_BYTES = 64, UNCLAIMED_READS = 12, CLAIMED_READS = 8 };
/* JAX does not ask about a scalar that goes straight to a compiled function. */
enum { SCALAR_BYTES_MAX = 16 };
/* Each of these outweighs all that follow it. A strided view is staged in another order, and
 * arrays of zeros all look alike, so the contents do not always decide. */
enum {
    SAME_ENDS = 64,
    SAME_START = 32,
    UNCLAIMED = 16,
    UNREAD = 8,
    USUAL_SIZE = 4,
    NO_SIZE_YET = 2,
    STOPS = 1,
};

static struct hand_over {
    _Atomic uint64_t number; /* from 1 on; it is written last */
    _Atomic uint64_t address, time_ns;
    _Atomic uint64_t claimed_bytes; /* 0 until an upload has claimed it */
    _Atomic uint16_t stack;
    /* Its first bytes are kept, since NumPy soon gives a small array's memory to the next. */
    char first[END_BYTES];
} hand_overs[KEPT];
static _Atomic uint64_t added;
/* When the last upload from the queue began, and when it had been handed over. */
static _Atomic uint64_t last_upload_ns, last_handed_ns;
/* The size of each stack's last upload that was surely its own. */
static _Atomic uint64_t last_bytes[WIRE_CALL_STACKS];
/* The stacks that have had an array claimed by a scalar, as the array's own upload then showed. */
static atomic_bool was_mistaken[WIRE_CALL_STACKS];

struct search {
    uint64_t bytes;
    size_t end_bytes;
    char first[END_BYTES], last[END_BYTES];
    int reads_left;
    struct hand_over *best;
    int best_weight;
};

static bool is_jaxs(uint16_t file)
{
    return file < WIRE_FILES && strstr(area->tables.files[file], "/jax_plugins/");
}

/* The array may be shorter than that, or freed. The kernel refuses where a load would crash, and
 * the rest is then zero. Returns how many bytes were read. */
static size_t read_bytes(uint64_t address, void *to, size_t count)
{
    const size_t room = PAGE_BYTES - address % PAGE_BYTES;
    const size_t in_page = count < room ? count : room;
    const struct iovec from[] = {
        {(void *)address, in_page},                     // NOLINT(*-int-to-ptr)
        {(void *)(address + in_page), count - in_page}, // NOLINT(*-int-to-ptr)
    };
    memset(to, 0, count);
    const ssize_t done = process_vm_readv(getpid(), &(struct iovec){to, count}, 1, from, 2, 0);
    return done > 0 ? (size_t)done : 0;
}

void hand_overs_add(uint64_t address, uint16_t stack, uint64_t now_ns)
{
    if (!stack || !is_jaxs(area->tables.stacks[stack].caller))
        return;
    const uint64_t index = added++;
    struct hand_over *own = &hand_overs[index % KEPT];
    read_bytes(address, own->first, sizeof own->first);
    own->address = address;
    own->stack = stack;
    own->claimed_bytes = 0;
    own->time_ns = now_ns;
    own->number = index + 1;
}

/* Until then its place holds an old one, which says nothing of those before it. */
static bool is_written(uint64_t index)
{
    return hand_overs[index % KEPT].number == index + 1;
}

static int weigh_last_bytes(const struct search *search, uint64_t address)
{
    const size_t count = search->end_bytes;
    /* In a longer array of one value, the bytes after the last ones repeat them. */
    char last[2 * END_BYTES];
    if (read_bytes(address + search->bytes - count, last, 2 * count) < count ||
        memcmp(last, search->last, count) != 0)
        return 0;
    return SAME_ENDS + (memcmp(last, last + count, count) != 0 ? STOPS : 0);
}

/* A scalar that was never handed over may look like the start of an array, above all a zero. */
static bool is_whole_array(const struct search *search, const struct hand_over *own)
{
    static const char zeros[SCALAR_BYTES_MAX];
    const uint64_t usual_bytes = last_bytes[own->stack];
    const size_t bytes = search->bytes;
    if (own->claimed_bytes >= bytes)
        return false;
    return usual_bytes == bytes ||
           (!was_mistaken[own->stack] &&
            memcmp(own->first, own->first + bytes, END_BYTES - bytes) != 0 &&
            (usual_bytes <= SCALAR_BYTES_MAX || memcmp(search->first, zeros, bytes) != 0));
}

/* Even a strided view begins with its array's first element, which a scalar may have claimed. */
static bool has_same_start(const struct search *search, const struct hand_over *own)
{
    const uint64_t claimed_bytes = own->claimed_bytes;
    return claimed_bytes <= SCALAR_BYTES_MAX &&
           memcmp(own->first, search->first, claimed_bytes ? claimed_bytes : 1) == 0;
}

static void weigh(struct search *search, struct hand_over *own)
{
    const uint64_t usual_bytes = last_bytes[own->stack];
    int weight = (own->claimed_bytes ? 0 : UNCLAIMED) + (usual_bytes == 0 ? NO_SIZE_YET : 0) +
                 (usual_bytes == search->bytes ? USUAL_SIZE : 0);
    if (weight + SAME_ENDS + STOPS <= search->best_weight)
        return;
    const bool starts_alike = memcmp(own->first, search->first, search->end_bytes) == 0;
    if (search->bytes <= SCALAR_BYTES_MAX)
        weight = starts_alike && is_whole_array(search, own) ? weight + SAME_ENDS : 0;
    else if (starts_alike)
        weight += search->reads_left-- > 0 ? weigh_last_bytes(search, own->address) : UNREAD;
    if (search->bytes > SCALAR_BYTES_MAX && weight < SAME_ENDS && has_same_start(search, own))
        weight += SAME_START;
    if (weight > search->best_weight) {
        search->best = own;
        search->best_weight = weight;
    }
}

/* While JAX works through a long queue, its head is as recent as an array can be. */
static uint64_t first_recent(uint64_t end, uint64_t bytes, uint64_t now_ns)
{
    const uint64_t within_ns = WITHIN_NS + bytes * STAGING_NS_PER_BYTE;
    const uint64_t head_ns = last_upload_ns + within_ns >= now_ns ? last_handed_ns : now_ns;
    uint64_t first = end;
    while (
        first > 0 && end - first < KEPT &&
        (!is_written(first - 1) || hand_overs[(first - 1) % KEPT].time_ns + within_ns >= head_ns))
        first--;
    return first;
}

uint16_t hand_overs_claim(uint64_t staged_address, uint64_t bytes, uint64_t now_ns)
{
    const uint64_t end = added;
    const uint64_t first = first_recent(end, bytes, now_ns);
    const size_t count = bytes < END_BYTES ? bytes : END_BYTES;
    struct search search = {bytes, count, .reads_left = UNCLAIMED_READS,
                            .best_weight = UNCLAIMED - 1};
    if (first == end || read_bytes(staged_address, search.first, count) < count)
        return 0;
    if (bytes > SCALAR_BYTES_MAX)
        read_bytes(staged_address + bytes - count, search.last, count);
    /* JAX takes them up in order, so the earliest wins among equals. */
    for (uint64_t i = first; i < end; i++)
        if (is_written(i) && !hand_overs[i % KEPT].claimed_bytes)
            weigh(&search, &hand_overs[i % KEPT]);
    /* A shorter array that looked the same may just have taken this one's. */
    search.reads_left = CLAIMED_READS;
    for (uint64_t i = end, looks = 0; i > first && looks < CLAIMED_READS; i--)
        if (is_written(i - 1) && hand_overs[(i - 1) % KEPT].claimed_bytes) {
            weigh(&search, &hand_overs[(i - 1) % KEPT]);
            looks++;
        }
    if (!search.best)
        return 0;
    const uint16_t stack = search.best->stack;
    const uint64_t claimed_bytes = atomic_exchange(&search.best->claimed_bytes, bytes);
    if (!claimed_bytes) {
        last_upload_ns = now_ns;
        last_handed_ns = search.best->time_ns;
    }
    /* A view's size is never known by its ends, and one shared first element may be chance. */
    const bool is_mistaken_again = claimed_bytes && claimed_bytes <= SCALAR_BYTES_MAX &&
                                   atomic_exchange(&was_mistaken[stack], true);
    if (search.best_weight >= SAME_ENDS || is_mistaken_again)
        last_bytes[stack] = bytes;
    return stack;
}

bool hand_overs_may_be_awaited(const struct wire_span *copy)
{
    const struct wire_tables *tables = &area->tables;
    const bool is_scalar =
        copy->direction == WIRE_H2D && copy->bytes <= SCALAR_BYTES_MAX && !copy->hand_over;
    return (is_scalar || copy->direction == WIRE_D2H) &&
           is_jaxs(tables->frames[tables->stacks[copy->stack].frames[0]].file);
}
