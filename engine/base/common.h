/* Small things that every module needs: scales, bit sets and allocation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
/* To GCC, "printf" is the system's own, which may not know %zu. */
#ifdef __clang__
#define gnu_printf printf
#endif
#define PRINTF_LIKE(format_at) __attribute__((format(gnu_printf, format_at, (format_at) + 1)))

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
/* Later than any real time, with room left to add a duration to it. */
#define NEVER (INT64_MAX / 4)

/* An empty list may be NULL, to which C lets nothing be added, not even 0. */
// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type
#define FOR_EACH(type, item, items, count) \
    for (type *item = (items); item && item < (items) + (count); item++)
// NOLINTEND(bugprone-macro-parentheses)

#define BIT(index) (UINT64_C(1) << (unsigned)(index))
#define FOR_EACH_BIT(index, set) \
    for (int(index) = bit_next(set, 0); (index) >= 0; (index) = bit_next(set, (index) + 1))

static inline bool bit_has(uint64_t set, int index)
{
    return index >= 0 && index < 64 && (set & BIT(index)) != 0;
}

/* The lowest member that is at least `from`, or -1. */
static inline int bit_next(uint64_t set, int from)
{
    const uint64_t rest = from >= 0 && from < 64 ? set >> (unsigned)from : 0;
    return rest ? from + __builtin_ctzll(rest) : -1;
}

/* The next member after `index`, going round; -1 for an empty set. */
static inline int bit_after(uint64_t set, int index)
{
    const int next = bit_next(set, index + 1);
    return next >= 0 ? next : bit_next(set, 0);
}

static inline int bit_count(uint64_t set)
{
    return __builtin_popcountll(set);
}

static inline uint64_t round_up(uint64_t value, uint64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* Zeroed memory for bookkeeping; release it with free(). It aborts rather than
 * fail, so copy buffers, whose size the user chooses, never come from here. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* Returns `items` with room for one more than `count`, moved if need be. The capacity is not stored
 * but implied by the count, so an array must only ever grow through this call. The caller may lower
 * its count. */
void *grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
/* Adds a value at the end of such an array, and counts it. */
#define APPEND(items, count, ...) \
    ((items) = grow(items, count, sizeof(__typeof__(*(items)))), (items)[(count)++] = (__VA_ARGS__))
