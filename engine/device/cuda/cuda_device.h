/* One opened GPU, as the files of this folder share it. */
#pragma once

#include "engine/device/cuda/driver.h"
#include "engine/device/device.h"
#include "engine/host/numa.h"

enum kernel {
    KERNEL_COPY_16,
    KERNEL_COPY_1,
    KERNEL_COMPUTE,
    KERNEL_BLEND,
    KERNEL_HOLD,
    KERNEL_COUNT
};

struct cuda_buffer {
    struct buffer base;
    unsigned char *host; /* NULL for GPU memory */
    CUdeviceptr address; /* as the GPU sees it; 0 for memory that it cannot reach */
    bool registered;
    bool direct;    /* kernels and batches can reach it */
    CUcontext peer; /* retained, for memory on another GPU */
    CUdevice peer_handle;
    struct staging *staging;
    struct cuda_buffer **pieces; /* NULL unless it is made in pieces */
};

struct cuda_device {
    struct device base;
    const struct driver *driver;
    const struct numa *numa;
    CUdevice handle;
    CUcontext context;
    unsigned multiprocessors, threads_per_multiprocessor;
    int peer_buffers[GPU_MAX];     /* direct buffers on each peer; access ends with the last */
    const struct staging *staging; /* of the latest staged buffer; NULL once that is gone */
    /* Each of these is made when first used. */
    CUstream streams[STREAM_MAX];
    CUevent timestamps[TIMESTAMP_COUNT];
    CUmodule module;
    CUfunction kernels[KERNEL_COUNT];
};

struct device *cuda_device_open(struct machine *machine, const struct driver *driver,
                                const struct numa *numa, int gpu, struct fault *fault);

/* Makes a driver call unless the device has already failed. True if it was made, and worked. */
#define CUDA_TRY(device, doing, call)   \
    (!device_failed(&(device)->base) && \
     driver_check((device)->driver, (device)->driver->call, doing, &(device)->base.fault))

static inline struct cuda_device *cuda_device_of(struct device *device)
{
    return (struct cuda_device *)device;
}

static inline struct cuda_buffer *cuda_buffer_of(struct buffer *buffer)
{
    return (struct cuda_buffer *)buffer;
}

CUstream cuda_stream(struct cuda_device *device, int stream);
/* Retains a GPU's primary context, makes it current and returns it. Unless the result is NULL, the
 * caller must release the context through `handle`. */
CUcontext cuda_enter(struct cuda_device *device, int gpu, CUdevice *handle);

/* cuda_memory.c */
struct buffer *cuda_allocate(struct device *base, struct buffer_spec spec);
void cuda_release(struct device *base, struct buffer *released);
void cuda_fill(struct device *base, struct span span, uint64_t seed);
bool cuda_verify(struct device *base, struct span span, uint64_t seed);

/* cuda_pieces.c */
void cuda_extend(struct device *base, struct buffer *buffer);
void cuda_shrink(struct device *base, struct buffer *buffer);
/* The part of a span that lies in its first piece. A whole buffer is its own one piece. */
struct span cuda_first_piece(struct span span);

/* cuda_graphs.c */
struct graph *cuda_record(struct device *base, const struct copy *copies, size_t count);
void cuda_replay(struct device *base, int stream, struct graph *graph);
void cuda_release_graph(struct device *base, struct graph *graph);

/* cuda_kernels.c */
void cuda_copy_by_kernel(struct cuda_device *device, CUstream stream, const struct copy *copy);
void cuda_compute(struct device *base, int stream, uint32_t rounds);
void cuda_hold(struct device *base, int stream, int64_t duration_ns);
void cuda_blend(struct device *base, int stream, struct buffer *screen, struct buffer *frame,
                uint64_t pixels);

/* staging.c: a thread pool moves pageable memory through pinned buffers. */
struct staging *staging_create(struct cuda_device *device, int32_t node);
void staging_destroy(struct staging *staging);
/* The CPU time that its threads have used so far. 0 for NULL. */
int64_t staging_cpu_ns(const struct staging *staging);
/* Returns when the last byte has landed. */
void staging_copy(struct staging *staging, unsigned char *host, CUdeviceptr gpu, size_t size_bytes,
                  bool to_gpu);
