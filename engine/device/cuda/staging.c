/* Copies pageable memory through pinned buffers. Each thread of a thread pool is a stager, with its
 * own stream and pinned ring buffer. Two chunks of the ring are in use at a time: while the GPU
 * moves one, the CPU fills or empties the other. Stagers take the next chunk as they come free, so
 * a slow one does not hold up the rest. */
#include "engine/device/cuda/cuda_device.h"

#include "engine/host/bytes.h"
#include "engine/host/huge_pages.h"
#include "engine/host/thread_pool.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Smaller chunks cost more calls, and larger ones leave the link idle at the start and the end. */
#define CHUNK_MAX_BYTES MIB
#define CHUNK_MIN_BYTES (256 * KIB)
/* A ring is 6 MiB, much larger than a core's own cache, because the GPU writes at half speed to
 * cache lines that a core still holds. */
#define RING_BYTES (6 * CHUNK_MAX_BYTES)
/* At most 16 stagers. More would only contend for the same memory. */
enum { THREADS_MAX = STAGING_MAX_BYTES / RING_BYTES };

struct stager {
    CUstream stream;
    CUevent moved[2];
    unsigned char *ring;
    size_t ring_offset;
    CUresult result;
};

struct staging {
    struct cuda_device *device;
    struct thread_pool *pool;
    struct stager *stagers;
    void *pinned;
    bool registered; /* `pinned` is huge pages of our own, and not the driver's */
    /* The copy under way. */
    unsigned char *host;
    CUdeviceptr gpu;
    size_t size_bytes, chunk_bytes;
    bool to_gpu;
    atomic_size_t taken_bytes;
};

struct chunk {
    size_t offset, size_bytes;
    unsigned char *slot;
};

static struct chunk take_chunk(struct staging *staging, struct stager *stager)
{
    const size_t offset = atomic_fetch_add(&staging->taken_bytes, staging->chunk_bytes);
    if (offset >= staging->size_bytes || stager->result != CUDA_SUCCESS)
        return (struct chunk){0, 0, NULL};
    if (stager->ring_offset + staging->chunk_bytes > RING_BYTES)
        stager->ring_offset = 0;
    unsigned char *slot = stager->ring + stager->ring_offset;
    stager->ring_offset += staging->chunk_bytes;
    return (struct chunk){offset, MIN(staging->chunk_bytes, staging->size_bytes - offset), slot};
}

static void note(struct stager *stager, CUresult result)
{
    if (stager->result == CUDA_SUCCESS)
        stager->result = result;
}

/* Marks the end of a chunk's copy, and sends both on; see `submit` in device.h. */
static void send_chunk(const struct driver *driver, struct stager *stager, size_t count)
{
    note(stager, driver->EventRecord(stager->moved[count % 2], stager->stream));
    const CUresult result = driver->StreamQuery(stager->stream);
    note(stager, result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result);
}

static void carry_to_gpu(struct staging *staging, struct stager *stager)
{
    const struct driver *driver = staging->device->driver;
    struct chunk chunk;
    for (size_t count = 0; (chunk = take_chunk(staging, stager)).slot; count++) {
        if (count >= 2)
            note(stager, driver->EventSynchronize(stager->moved[count % 2]));
        copy_past_cache(chunk.slot, staging->host + chunk.offset, chunk.size_bytes);
        note(stager, driver->MemcpyHtoDAsync(staging->gpu + chunk.offset, chunk.slot,
                                             chunk.size_bytes, stager->stream));
        send_chunk(driver, stager, count);
    }
}

static void carry_from_gpu(struct staging *staging, struct stager *stager)
{
    const struct driver *driver = staging->device->driver;
    struct chunk landing = {0, 0, NULL};
    size_t count = 0;
    do {
        const struct chunk next = take_chunk(staging, stager);
        if (next.slot) {
            note(stager, driver->MemcpyDtoHAsync(next.slot, staging->gpu + next.offset,
                                                 next.size_bytes, stager->stream));
            send_chunk(driver, stager, count);
        }
        count++;
        if (landing.slot) {
            note(stager, driver->EventSynchronize(stager->moved[count % 2]));
            copy_past_cache(staging->host + landing.offset, landing.slot, landing.size_bytes);
        }
        landing = next;
    } while (landing.slot);
}

static void carry(void *context, int member)
{
    struct staging *staging = context;
    struct stager *stager = &staging->stagers[member];
    stager->result = staging->device->driver->CtxSetCurrent(staging->device->context);
    (staging->to_gpu ? carry_to_gpu : carry_from_gpu)(staging, stager);
    note(stager, staging->device->driver->StreamSynchronize(stager->stream));
}

void staging_copy(struct staging *staging, unsigned char *host, CUdeviceptr gpu, size_t size_bytes,
                  bool to_gpu)
{
    const size_t threads = (size_t)thread_pool_size(staging->pool);
    const size_t even_share = round_up(size_bytes / (4 * threads), 64 * KIB);
    staging->host = host;
    staging->gpu = gpu;
    staging->size_bytes = size_bytes;
    staging->chunk_bytes = CLAMP(even_share, CHUNK_MIN_BYTES, CHUNK_MAX_BYTES);
    staging->to_gpu = to_gpu;
    staging->taken_bytes = 0;
    /* Waking the thread pool takes longer than a small copy. */
    const bool alone = size_bytes <= 2 * CHUNK_MIN_BYTES;
    if (alone)
        carry(staging, 0);
    else
        thread_pool_run(staging->pool, carry, staging);
    for (size_t i = 0; i < (alone ? 1 : threads); i++)
        driver_check(staging->device->driver, staging->stagers[i].result, "stage a copy",
                     &staging->device->base.fault);
}

/* On some hosts, rings on huge pages make D2H an eighth faster. Some systems
 * will not register memory, and get the driver's own. */
static bool pin_rings(struct staging *staging, int32_t node, size_t size_bytes)
{
    struct cuda_device *device = staging->device;
    staging->pinned = huge_pages_map(device->numa, node, size_bytes, 0);
    staging->registered = staging->pinned && device->driver->MemHostRegister(
                                                 staging->pinned, size_bytes, 0) == CUDA_SUCCESS;
    if (staging->registered)
        return true;
    huge_pages_unmap(staging->pinned, size_bytes);
    staging->pinned = NULL;
    return CUDA_TRY(device, "pin staging memory", MemHostAlloc(&staging->pinned, size_bytes, 0));
}

struct staging *staging_create(struct cuda_device *device, int32_t node)
{
    struct staging *staging = allocate(1, sizeof *staging);
    staging->device = device;
    const int cores = numa_thread_count(device->numa, node);
    /* One core is left for the screen and the driver. */
    staging->pool = thread_pool_create(device->numa, node, CLAMP(cores - 1, 1, THREADS_MAX), false);
    if (!staging->pool) {
        fault_set(&device->base.fault, FAULT_NO_ROOM, "Raise this process's limits.",
                  "could not start a staging thread");
        return staging;
    }
    device->staging = staging;
    const size_t threads = (size_t)thread_pool_size(staging->pool);
    staging->stagers = allocate(threads, sizeof *staging->stagers);
    if (!pin_rings(staging, node, threads * RING_BYTES))
        return staging;
    for (size_t i = 0; i < threads; i++) {
        struct stager *stager = &staging->stagers[i];
        (void)CUDA_TRY(device, "make a stream",
                       StreamCreate(&stager->stream, CU_STREAM_NON_BLOCKING));
        stager->ring = (unsigned char *)staging->pinned + i * RING_BYTES;
        for (size_t slot = 0; slot < 2; slot++) {
            (void)CUDA_TRY(device, "make an event",
                           EventCreate(&stager->moved[slot], CU_EVENT_DISABLE_TIMING));
        }
    }
    return staging;
}

int64_t staging_cpu_ns(const struct staging *staging)
{
    return staging ? thread_pool_cpu_ns(staging->pool) : 0;
}

void staging_destroy(struct staging *staging)
{
    if (!staging)
        return;
    const struct driver *driver = staging->device->driver;
    for (int i = 0; staging->pool && i < thread_pool_size(staging->pool); i++) {
        const struct stager *stager = &staging->stagers[i];
        for (size_t slot = 0; slot < 2; slot++)
            if (stager->moved[slot])
                driver->EventDestroy(stager->moved[slot]);
        if (stager->stream)
            driver->StreamDestroy(stager->stream);
    }
    if (staging->registered) {
        driver->MemHostUnregister(staging->pinned);
        huge_pages_unmap(staging->pinned, (size_t)thread_pool_size(staging->pool) * RING_BYTES);
    } else if (staging->pinned) {
        driver->MemFreeHost(staging->pinned);
    }
    if (staging->device->staging == staging)
        staging->device->staging = NULL;
    thread_pool_destroy(staging->pool);
    free(staging->stagers);
    free(staging);
}
