#include "engine/device/cuda/cuda_device.h"

#include "engine/host/bytes.h"
#include "engine/host/huge_pages.h"
#include "engine/os/clock.h"

#include <stdlib.h>
#include <string.h>

enum { FILLER = 0xa5 };
/* Patterns reach GPU memory through ordinary memory, this much at a time. */
#define PATTERN_CHUNK_BYTES (4 * MIB)

/* Switches context even if the device has failed, so that no later call lands on the wrong GPU. */
static void switch_to(struct cuda_device *device, CUcontext context)
{
    driver_check(device->driver, device->driver->CtxSetCurrent(context), "switch between GPUs",
                 &device->base.fault);
}

static void reserve(struct cuda_device *device, struct cuda_buffer *buffer)
{
    const uint64_t size_bytes = buffer->base.spec.size_bytes;
    (void)CUDA_TRY(device, "allocate GPU memory", MemAlloc(&buffer->address, size_bytes));
    (void)CUDA_TRY(device, "fill GPU memory",
                   MemsetD8Async(buffer->address, FILLER, size_bytes, NULL));
    (void)CUDA_TRY(device, "fill GPU memory", StreamSynchronize(NULL));
}

/* Enables peer access. False if there is none; the driver then takes copies through the host. */
static bool reach_peer(struct cuda_device *device, CUcontext peer)
{
    const CUresult result = device->driver->CtxEnablePeerAccess(peer, 0);
    if (result == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED || result == CUDA_ERROR_INVALID_DEVICE)
        return false;
    return result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ||
           driver_check(device->driver, result, "reach the other GPU", &device->base.fault);
}

static void allocate_on_peer(struct cuda_device *device, struct cuda_buffer *buffer)
{
    struct fault *fault = &device->base.fault;
    const int peer = buffer->base.spec.gpu;
    buffer->peer = cuda_enter(device, peer, &buffer->peer_handle);
    reserve(device, buffer);
    /* The failure is the peer's, so report it as a refusal, which leaves this GPU in use. */
    if (device_failed(&device->base))
        fault_set(fault, fault_is_refusal(fault) ? fault->kind : FAULT_UNSUPPORTED, NULL,
                  "on GPU %d, %s", peer, fault->cause);
    switch_to(device, device->context);
    buffer->direct = !device_failed(&device->base) && reach_peer(device, buffer->peer);
    device->peer_buffers[peer] += buffer->direct;
}

static void release_on_peer(struct cuda_device *device, const struct cuda_buffer *buffer)
{
    const int peer = buffer->base.spec.gpu;
    /* A GPU can have access to only eight PCIe peers at a time. */
    if (buffer->direct && --device->peer_buffers[peer] == 0)
        device->driver->CtxDisablePeerAccess(buffer->peer);
    switch_to(device, buffer->peer);
    if (buffer->address)
        device->driver->MemFree(buffer->address);
    switch_to(device, device->context);
    device->driver->DevicePrimaryCtxRelease(buffer->peer_handle);
}

static void allocate_on_gpu(struct cuda_device *device, struct cuda_buffer *buffer)
{
    if (buffer->base.spec.gpu != device->base.gpu) {
        allocate_on_peer(device, buffer);
        return;
    }
    reserve(device, buffer);
    buffer->direct = true;
}

static void register_pages(struct cuda_device *device, struct cuda_buffer *buffer)
{
    struct fault *fault = &device->base.fault;
    buffer->registered = CUDA_TRY(
        device, "register host memory",
        MemHostRegister(buffer->host, buffer->base.spec.size_bytes, CU_MEMHOSTREGISTER_DEVICEMAP));
    /* A system that will not lock these pages says "invalid value" or "not permitted". */
    if (fault->kind == FAULT_UNUSABLE)
        fault_set(fault, FAULT_UNSUPPORTED, "Choose a smaller size or another memory kind.", "%s",
                  fault->cause);
}

/* Host memory with every page touched, or NULL. */
static void *make_pages(struct cuda_device *device, const struct buffer_spec *spec)
{
    const struct memory_traits *traits = &memory_traits[spec->memory];
    const unsigned flags =
        CU_MEMHOSTALLOC_DEVICEMAP | (traits->write_combined ? CU_MEMHOSTALLOC_WRITECOMBINED : 0);
    void *pages = NULL;
    if (traits->huge)
        return huge_pages_map(device->numa, spec->node, spec->size_bytes, FILLER);
    if (traits->from_driver)
        (void)CUDA_TRY(device, "pin host memory", MemHostAlloc(&pages, spec->size_bytes, flags));
    else
        pages = pages_map(spec->size_bytes);
    return pages ? memset(pages, FILLER, spec->size_bytes) : NULL;
}

static void allocate_on_host(struct cuda_device *device, struct cuda_buffer *buffer)
{
    const struct buffer_spec spec = buffer->base.spec;
    const struct memory_traits *traits = &memory_traits[spec.memory];
    numa_move_thread(device->numa, spec.node);
    const int64_t start_ns = monotonic_ns();
    if (traits->staged)
        buffer->staging = staging_create(device, spec.node);
    if (spec.piece_bytes) {
        buffer->pieces =
            allocate(spec.size_bytes / spec.piece_bytes + 1, sizeof(struct cuda_buffer *));
        buffer->base.ready_bytes = 0;
        return;
    }
    buffer->host = make_pages(device, &spec);
    if (!buffer->host) {
        driver_check(device->driver, CUDA_ERROR_OUT_OF_MEMORY, "allocate host memory",
                     &device->base.fault);
        return;
    }
    buffer->base.spec.node = numa_node_of(device->numa, buffer->host);
    if (traits->locked && !traits->from_driver)
        register_pages(device, buffer);
    if (traits->locked)
        buffer->direct = CUDA_TRY(device, "map host memory",
                                  MemHostGetDevicePointer(&buffer->address, buffer->host, 0));
    buffer->base.setup_ns = monotonic_ns() - start_ns;
    buffer->base.small_pages = traits->huge && huge_pages_were_refused(buffer->host);
}

struct buffer *cuda_allocate(struct device *base, struct buffer_spec spec)
{
    if (device_failed(base))
        return NULL;
    struct cuda_buffer *buffer = allocate(1, sizeof *buffer);
    buffer->base = (struct buffer){spec, spec.size_bytes};
    (spec.place == PLACE_GPU ? allocate_on_gpu : allocate_on_host)(cuda_device_of(base), buffer);
    if (!device_failed(base))
        return &buffer->base;
    cuda_release(base, &buffer->base);
    return NULL;
}

void cuda_release(struct device *base, struct buffer *released)
{
    struct cuda_device *device = cuda_device_of(base);
    const struct driver *driver = device->driver;
    struct cuda_buffer *buffer = cuda_buffer_of(released);
    if (!buffer)
        return;
    /* After a failure, copies may still be under way. */
    for (int i = 0; i < STREAM_MAX; i++)
        if (device->streams[i])
            driver->StreamSynchronize(device->streams[i]);
    while (buffer->pieces && released->ready_bytes > 0)
        cuda_shrink(base, released);
    free(buffer->pieces);
    staging_destroy(buffer->staging);
    if (buffer->registered)
        driver->MemHostUnregister(buffer->host);
    if (buffer->host && memory_traits[released->spec.memory].from_driver)
        driver->MemFreeHost(buffer->host);
    else if (buffer->host && memory_traits[released->spec.memory].huge)
        huge_pages_unmap(buffer->host, released->spec.size_bytes);
    else if (buffer->host)
        pages_unmap(buffer->host, released->spec.size_bytes);
    else if (buffer->peer)
        release_on_peer(device, buffer);
    else if (buffer->address)
        driver->MemFree(buffer->address);
    free(buffer);
}

/* Writes the pattern to GPU memory, or reads it back and compares. */
static bool exchange_pattern(struct cuda_device *device, struct span span, uint64_t seed,
                             bool write)
{
    const struct cuda_buffer *buffer = cuda_buffer_of(span.buffer);
    /* A peer's memory is reached through its own context's default stream. */
    CUstream stream = buffer->peer ? NULL : cuda_stream(device, 0);
    if (buffer->peer)
        switch_to(device, buffer->peer);
    unsigned char *chunk = allocate(MIN(span.size_bytes, PATTERN_CHUNK_BYTES), 1);
    bool matches = true;
    const uint64_t end = span.offset + span.size_bytes;
    for (uint64_t at = span.offset; at < end; at += PATTERN_CHUNK_BYTES) {
        const size_t size = MIN(end - at, PATTERN_CHUNK_BYTES);
        if (write) {
            pattern_fill(chunk, at, size, seed);
            (void)CUDA_TRY(device, "write a pattern",
                           MemcpyHtoDAsync(buffer->address + at, chunk, size, stream));
        } else {
            (void)CUDA_TRY(device, "read data back",
                           MemcpyDtoHAsync(chunk, buffer->address + at, size, stream));
        }
        (void)CUDA_TRY(device, "wait for the GPU", StreamSynchronize(stream));
        matches = matches && (write || pattern_matches(chunk, at, size, seed));
    }
    free(chunk);
    if (buffer->peer)
        switch_to(device, device->context);
    return matches;
}

/* The same for host memory, which may be in pieces. */
static bool exchange_on_host(struct span span, uint64_t seed, bool write)
{
    bool matches = true;
    while (span.size_bytes > 0) {
        const struct span piece = cuda_first_piece(span);
        unsigned char *bytes = cuda_buffer_of(piece.buffer)->host + piece.offset;
        if (write)
            pattern_fill(bytes, span.offset, piece.size_bytes, seed);
        else
            matches = matches && pattern_matches(bytes, span.offset, piece.size_bytes, seed);
        span.offset += piece.size_bytes;
        span.size_bytes -= piece.size_bytes;
    }
    /* Write-combined stores wait in the CPU until a fence. */
    __sync_synchronize();
    return matches;
}

static bool exchange(struct device *base, struct span span, uint64_t seed, bool write)
{
    return !device_failed(base) &&
           (span.buffer->spec.place == PLACE_HOST
                ? exchange_on_host(span, seed, write)
                : exchange_pattern(cuda_device_of(base), span, seed, write));
}

void cuda_fill(struct device *base, struct span span, uint64_t seed)
{
    exchange(base, span, seed, true);
}

bool cuda_verify(struct device *base, struct span span, uint64_t seed)
{
    return exchange(base, span, seed, false);
}
