#include "engine/host/bytes.h"

#include "engine/base/random.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

void pattern_fill(unsigned char *bytes, uint64_t offset, size_t size_bytes, uint64_t seed)
{
    for (size_t done = 0; done < size_bytes;) {
        const uint64_t at = offset + done;
        uint64_t state = at / 8;
        /* The seed's low byte is XORed into every byte, so that consecutive seeds give different
         * data even in a 1-byte copy. */
        const uint64_t word = random_next(&state) ^ (seed & 0xffU) * (UINT64_MAX / 0xff);
        const size_t count = MIN(8 - at % 8, size_bytes - done);
        if (count == 8)
            memcpy(bytes + done, &word, 8);
        else
            memcpy(bytes + done, (const char *)&word + at % 8, count);
        done += count;
    }
}

bool pattern_matches(const unsigned char *bytes, uint64_t offset, size_t size_bytes, uint64_t seed)
{
    unsigned char expected[4096];
    for (size_t done = 0; done < size_bytes; done += sizeof expected) {
        const size_t count = MIN(sizeof expected, size_bytes - done);
        pattern_fill(expected, offset + done, count, seed);
        if (memcmp(expected, bytes + done, count) != 0)
            return false;
    }
    return true;
}

#ifdef __x86_64__

enum { LINE_BYTES = 64, PAGE_BYTES = 4096, PAGES_AT_ONCE = 4 };

/* Prefetchers follow each page on its own, so going through several at once keeps more reads in
 * flight than going straight through. */
#define DEFINE_STREAM_LINES(name, features, vector, load, store)                                \
    __attribute__((target(features))) static void name(char *to, const char *from, size_t size) \
    {                                                                                           \
        const size_t block = (size_t)PAGES_AT_ONCE * PAGE_BYTES;                                \
        size_t done = 0;                                                                        \
        for (; done + block <= size; done += block)                                             \
            for (size_t line = done; line < done + PAGE_BYTES; line += LINE_BYTES)              \
                for (size_t at = line; at < line + block; at += PAGE_BYTES)                     \
                    for (size_t i = at; i < at + LINE_BYTES; i += sizeof(vector))               \
                        store((void *)(to + i), load((const void *)(from + i)));                \
        for (; done < size; done += sizeof(vector))                                             \
            store((void *)(to + done), load((const void *)(from + done)));                      \
    }

DEFINE_STREAM_LINES(stream_avx512, "avx512f", __m512i, _mm512_loadu_si512, _mm512_stream_si512)
DEFINE_STREAM_LINES(stream_avx, "avx", __m256i, _mm256_loadu_si256, _mm256_stream_si256)
DEFINE_STREAM_LINES(stream_sse2, "sse2", __m128i, _mm_loadu_si128, _mm_stream_si128)

void copy_past_cache(void *to, const void *from, size_t size_bytes)
{
    const size_t head = MIN(-(uintptr_t)to % LINE_BYTES, size_bytes);
    const size_t body = (size_bytes - head) / LINE_BYTES * LINE_BYTES;
    char *body_to = (char *)to + head;
    const char *body_from = (const char *)from + head;
    memcpy(to, from, head);
    if (__builtin_cpu_supports("avx512f"))
        stream_avx512(body_to, body_from, body);
    else if (__builtin_cpu_supports("avx"))
        stream_avx(body_to, body_from, body);
    else
        stream_sse2(body_to, body_from, body);
    memcpy(body_to + body, body_from + body, size_bytes - head - body);
    /* Non-temporal stores are weakly ordered, so they need a fence before anyone reads the data. */
    _mm_sfence();
}

#else

void copy_past_cache(void *to, const void *from, size_t size_bytes)
{
    memcpy(to, from, size_bytes);
}

#endif
