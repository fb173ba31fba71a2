#include "injection/hand_overs.h"

#include "injection/area.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* An upload begins within this time of its turn, and so much more for each byte that is staged. */
enum { WITHIN_NS = 250000000, STAGING_NS_PER_BYTE = 5 };
/* A model's weights are handed over far faster than they are staged. */
enum { KEPT = 4096 };
/* Each read costs JAX's thread about a microsecond. */
enum { END_BYTES = 64, UNCLAIMED_READS = 12, CLAIMED_READS = 4 };
/* JAX does not ask about a scalar. */
enum { SCALAR_BYTES_MAX = 16 };
/* Each of these outweighs all that follow it. A strided view is staged in another order, and
 * arrays of zeros all look alike, so the contents do not always decide. */
enum { SAME_ENDS = 32, UNCLAIMED = 16, UNREAD = 8, USUAL_SIZE = 4, NO_SIZE_YET = 2, STOPS = 1 };

static struct hand_over {
    _Atomic uint64_t number; /* from 1 on; it is written last */
    _Atomic uint64_t address, time_ns;
    _Atomic uint16_t stack;
    atomic_bool is_claimed;
} hand_overs[KEPT];
static _Atomic uint64_t added;
/* When the last upload began, and when it had been handed over. */
static _Atomic uint64_t last_upload_ns, last_handed_ns;
/* The size of each stack's last upload that was known by its ends. */
static _Atomic uint64_t last_bytes[WIRE_CALL_STACKS];

struct ends {
    char first[END_BYTES], last[END_BYTES];
    char next[END_BYTES]; /* these repeat the last ones in a longer array of one value */
};

struct search {
    uint64_t bytes;
    struct ends ends;
    int reads_left;
    struct hand_over *best;
    int best_weight;
};

static bool is_jaxs(uint16_t file)
{
    return file < WIRE_FILES && strstr(area->tables.files[file], "/jax_plugins/");
}

void hand_overs_add(uint64_t address, uint16_t stack, uint64_t now_ns)
{
    if (!stack || !is_jaxs(area->tables.stacks[stack].caller))
        return;
    const uint64_t index = added++;
    struct hand_over *own = &hand_overs[index % KEPT];
    own->address = address;
    own->stack = stack;
    own->is_claimed = false;
    own->time_ns = now_ns;
    own->number = index + 1;
}

/* Until then its place holds an old one, which says nothing of those before it. */
static bool is_written(uint64_t index)
{
    return hand_overs[index % KEPT].number == index + 1;
}

/* The array may be shorter than that, or freed. The kernel refuses where a load would crash. */
static bool read_ends(uint64_t address, uint64_t bytes, struct ends *ends)
{
    const size_t count = bytes < END_BYTES ? bytes : END_BYTES;
    const struct iovec to[] = {{ends->first, count}, {ends->last, count}, {ends->next, count}};
    const struct iovec from[] = {
        {(void *)address, count},                   // NOLINT(*-int-to-ptr)
        {(void *)(address + bytes - count), count}, // NOLINT(*-int-to-ptr)
        {(void *)(address + bytes), count},         // NOLINT(*-int-to-ptr)
    };
    memset(ends, 0, sizeof *ends);
    return process_vm_readv(getpid(), to, 3, from, 3, 0) >= (ssize_t)(2 * count);
}

static int weigh_ends(const struct search *search, uint64_t address)
{
    struct ends ends;
    if (!read_ends(address, search->bytes, &ends) ||
        memcmp(ends.first, search->ends.first, END_BYTES) != 0 ||
        memcmp(ends.last, search->ends.last, END_BYTES) != 0)
        return 0;
    return SAME_ENDS + (memcmp(ends.last, ends.next, END_BYTES) != 0 ? STOPS : 0);
}

static void weigh(struct search *search, struct hand_over *own)
{
    const uint64_t usual_bytes = last_bytes[own->stack];
    int weight = (own->is_claimed ? 0 : UNCLAIMED) + (usual_bytes == 0 ? NO_SIZE_YET : 0) +
                 (usual_bytes == search->bytes ? USUAL_SIZE : 0);
    const bool may_be_scalar = search->bytes <= SCALAR_BYTES_MAX;
    if (weight + SAME_ENDS + STOPS <= search->best_weight ||
        (may_be_scalar && usual_bytes > SCALAR_BYTES_MAX))
        return;
    weight += search->reads_left-- > 0 ? weigh_ends(search, own->address) : UNREAD;
    /* A scalar of zero looks like the start of any array of zeros. */
    const bool is_sure = weight >= SAME_ENDS && (weight & (STOPS | USUAL_SIZE));
    if (weight > search->best_weight && (is_sure || !may_be_scalar)) {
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
    struct search search = {bytes, .reads_left = UNCLAIMED_READS, .best_weight = UNCLAIMED - 1};
    if (first == end || !read_ends(staged_address, bytes, &search.ends))
        return 0;
    /* JAX takes them up in order, so the earliest wins among equals. */
    for (uint64_t i = first; i < end; i++)
        if (is_written(i) && !hand_overs[i % KEPT].is_claimed)
            weigh(&search, &hand_overs[i % KEPT]);
    /* A shorter array that looked the same may just have taken this one's. */
    search.reads_left = CLAIMED_READS;
    for (uint64_t i = end; i > first && search.reads_left > 0; i--)
        if (is_written(i - 1) && hand_overs[(i - 1) % KEPT].is_claimed)
            weigh(&search, &hand_overs[(i - 1) % KEPT]);
    if (!search.best)
        return 0;
    const uint16_t stack = search.best->stack;
    search.best->is_claimed = true;
    last_upload_ns = now_ns;
    last_handed_ns = search.best->time_ns;
    if (search.best_weight >= SAME_ENDS)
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
