/* Two arrays are only read and the third is only written, so that any kernel can run at any time
 * and its result is known exactly. Passes alternate between ordinary stores and stores that bypass
 * the cache: which is faster depends on the CPU and on the number of threads.
 *
 * Each thread works through its own share in chunks, and then helps with the others'. So a core
 * that is slower, or busy with another program, does not set the time of the whole pass. */
#include "engine/host/stream_bench.h"

#include "engine/base/units.h"
#include "engine/host/bytes.h"
#include "engine/host/huge_pages.h"
#include "engine/host/thread_pool.h"
#include "engine/os/clock.h"

#include <stdatomic.h>
#include <stdlib.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define SCALAR 3.0
/* Prime, so that the elements checked fall on every position in a vector and a page. */
enum { CHECK_EVERY = 4099, SHARE_MULTIPLE = 512, CHUNK_ELEMENTS = 256 * SHARE_MULTIPLE };

struct stream {
    struct host_bench bench;
    struct thread_pool *pool;
    double *a, *b, *out;
    size_t share; /* elements for each thread */
    enum host_kernel kernel;
    bool bypass[HOST_KERNEL_COUNT];
    atomic_size_t *taken; /* how many elements of each share have been claimed in this pass */
    atomic_size_t left;   /* elements that are not yet done */
    int64_t end_ns;       /* set by the thread that finishes the last element */
};

#define APPLY(kernel, a, b)                  \
    ((kernel) == HOST_COPY    ? (a)          \
     : (kernel) == HOST_SCALE ? SCALAR * (b) \
     : (kernel) == HOST_ADD   ? (a) + (b)    \
                              : (a) + SCALAR * (b))

/* The compiler hoists the choice of kernel out of the loop, and with it the unused load. */
#define DEFINE_PASS(name, attributes, vector_bytes, store)                                  \
    attributes static void name(const struct stream *stream, size_t first, size_t elements) \
    {                                                                                       \
        typedef double vector __attribute__((vector_size(vector_bytes)));                   \
        const vector *a = (const void *)(stream->a + first);                                \
        const vector *b = (const void *)(stream->b + first);                                \
        vector *out = (void *)(stream->out + first);                                        \
        const size_t count = elements * sizeof(double) / (vector_bytes);                    \
        const enum host_kernel kernel = stream->kernel;                                     \
        for (size_t i = 0; i < count; i++)                                                  \
            store((void *)&out[i], APPLY(kernel, a[i], b[i]));                              \
    }
#define ASSIGN(to, value) (*(vector *)(to) = (value))

DEFINE_PASS(pass_portable, , 16, ASSIGN)
#ifdef __x86_64__
DEFINE_PASS(pass_avx, __attribute__((target("avx"))), 32, ASSIGN)
DEFINE_PASS(pass_avx_bypassing, __attribute__((target("avx"))), 32, _mm256_stream_pd)
#endif

static void run_chunk(const struct stream *stream, size_t first, size_t elements)
{
    if (stream->kernel == HOST_COPY && stream->bypass[HOST_COPY]) {
        copy_past_cache(stream->out + first, stream->a + first, elements * sizeof(double));
        return;
    }
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx")) {
        (stream->bypass[stream->kernel] ? pass_avx_bypassing : pass_avx)(stream, first, elements);
        _mm_sfence();
        return;
    }
#endif
    pass_portable(stream, first, elements);
}

static void run_shares(void *context, int member)
{
    struct stream *stream = context;
    for (int i = 0; i < stream->bench.threads; i++) {
        const size_t owner = (size_t)((member + i) % stream->bench.threads);
        for (size_t at;
             (at = atomic_fetch_add(&stream->taken[owner], CHUNK_ELEMENTS)) < stream->share;) {
            const size_t elements = MIN((size_t)CHUNK_ELEMENTS, stream->share - at);
            run_chunk(stream, owner * stream->share + at, elements);
            if (atomic_fetch_sub(&stream->left, elements) == elements)
                stream->end_ns = monotonic_ns();
        }
    }
}

/* The thread that will work on a page touches it first, which puts it on that thread's node. */
static void fill_share(void *context, int member)
{
    const struct stream *stream = context;
    const size_t first = (size_t)member * stream->share;
    for (size_t i = first; i < first + stream->share; i++) {
        stream->a[i] = (double)(int)(i % 1024 + 1);
        stream->b[i] = 2048;
        stream->out[i] = -1;
    }
}

struct host_bench *stream_bench_create(const struct numa *numa, int32_t node, int32_t threads,
                                       uint64_t array_bytes, struct fault *fault)
{
    struct stream *stream = allocate(1, sizeof *stream);
    stream->pool =
        thread_pool_create(numa, node, threads ? threads : numa_thread_count(numa, node), true);
    if (stream->pool) {
        const size_t size = (size_t)thread_pool_size(stream->pool);
        stream->share = round_up(array_bytes / sizeof(double) / size + 1, SHARE_MULTIPLE);
        stream->bench = (struct host_bench){(int32_t)size, stream->share * size * sizeof(double)};
        stream->taken = allocate(size, sizeof *stream->taken);
        stream->a = pages_map_huge(stream->bench.array_bytes);
        stream->b = pages_map_huge(stream->bench.array_bytes);
        stream->out = pages_map_huge(stream->bench.array_bytes);
    }
    if (!stream->a || !stream->b || !stream->out) {
        stream_bench_destroy(&stream->bench);
        fault_set(fault, FAULT_NO_ROOM, "Free some memory, or raise this process's limits.",
                  "no room for the threads and three arrays of %s",
                  format_amount(array_bytes).text);
        return NULL;
    }
    thread_pool_run(stream->pool, fill_share, stream);
    return &stream->bench;
}

int64_t stream_bench_run(struct host_bench *bench, enum host_kernel kernel)
{
    struct stream *stream = (struct stream *)bench;
    const size_t count = bench->array_bytes / sizeof(double);
    stream->kernel = kernel;
    stream->bypass[kernel] = !stream->bypass[kernel];
    for (size_t i = 0; i < count; i += CHECK_EVERY)
        stream->out[i] = -1;

    for (int i = 0; i < bench->threads; i++)
        stream->taken[i] = 0;
    stream->left = count;

    const int64_t start_ns = monotonic_ns();
    thread_pool_run(stream->pool, run_shares, stream);
    const int64_t elapsed_ns = stream->end_ns - start_ns;

    for (size_t i = 0; i < count; i += CHECK_EVERY)
        if (stream->out[i] != APPLY(kernel, stream->a[i], stream->b[i]))
            return 0;
    return MAX(elapsed_ns, 1);
}

void stream_bench_destroy(struct host_bench *bench)
{
    struct stream *stream = (struct stream *)bench;
    if (!stream)
        return;
    thread_pool_destroy(stream->pool);
    huge_pages_unmap(stream->a, bench->array_bytes);
    huge_pages_unmap(stream->b, bench->array_bytes);
    huge_pages_unmap(stream->out, bench->array_bytes);
    free(stream->taken);
    free(stream);
}
