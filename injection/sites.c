#include "injection/sites.h"

#include "injection/wire.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { CACHE_BITS = 15, VALUE_BITS = 24 };

static pthread_mutex_t naming = PTHREAD_MUTEX_INITIALIZER;
static char names[SITE_MAX][WIRE_SITE_BYTES] = {"unknown"};
static uint32_t name_count = 1;
/* An entry is most of its key's hash with the value below it, so one atomic load reads both. */
static _Atomic uint64_t cache[1U << CACHE_BITS];

uint32_t site_named(const char *name)
{
    pthread_mutex_lock(&naming);
    uint32_t site = 0;
    while (site < name_count && strncmp(names[site], name, WIRE_SITE_BYTES - 1) != 0)
        site++;
    if (site == name_count && site < SITE_MAX)
        snprintf(names[name_count++], WIRE_SITE_BYTES, "%s", name);
    pthread_mutex_unlock(&naming);
    return site < SITE_MAX ? site : SITE_UNKNOWN;
}

const char *site_name(uint32_t site)
{
    return names[site % SITE_MAX];
}

static uint64_t hash_of(uintptr_t first, uintptr_t second)
{
    uint64_t hash = (first * UINT64_C(0x9e3779b97f4a7c15)) ^ second;
    for (int round = 0; round < 2; round++)
        hash = (hash ^ (hash >> 31U)) * UINT64_C(0xbf58476d1ce4e5b9);
    return (hash ^ (hash >> 32U)) | (UINT64_C(1) << 63U);
}

bool site_recall(uintptr_t first, uintptr_t second, uint32_t *value)
{
    const uint64_t hash = hash_of(first, second);
    /* Two places for each key keep a pair of busy keys from evicting each other. */
    for (unsigned way = 0; way < 2; way++) {
        const uint64_t entry = cache[(hash ^ way) % (1U << CACHE_BITS)];
        *value = (uint32_t)(entry % (1U << VALUE_BITS));
        if (entry >> VALUE_BITS == hash >> VALUE_BITS)
            return true;
    }
    return false;
}

void site_remember(uintptr_t first, uintptr_t second, uint32_t value)
{
    const uint64_t hash = hash_of(first, second);
    const uint64_t place = hash % (1U << CACHE_BITS);
    const uint64_t former = atomic_exchange(&cache[place], hash >> VALUE_BITS << VALUE_BITS |
                                                               value % (1U << VALUE_BITS));
    if (former)
        cache[place ^ 1U] = former;
}
