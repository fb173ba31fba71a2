/* The context keeps the driver's default scheduling, so that pageable copies and stream waits
 * behave as they do in other programs. Only a wait for a timestamp puts the thread to sleep. */
#include "engine/device/cuda/cuda_device.h"

#include "engine/os/thread.h"

#include <math.h>
#include <stdlib.h>

CUstream cuda_stream(struct cuda_device *device, int stream)
{
    if (!device->streams[stream])
        (void)CUDA_TRY(device, "make a stream",
                       StreamCreate(&device->streams[stream], CU_STREAM_NON_BLOCKING));
    return device->streams[stream];
}

CUcontext cuda_enter(struct cuda_device *device, int gpu, CUdevice *handle)
{
    CUcontext context = NULL;
    if (!CUDA_TRY(device, "find the GPU", DeviceGet(handle, gpu)) ||
        !CUDA_TRY(device, "open the GPU", DevicePrimaryCtxRetain(&context, *handle)))
        return NULL;
    (void)CUDA_TRY(device, "open the GPU", CtxSetCurrent(context));
    return context;
}

static void close_device(struct device *base)
{
    struct cuda_device *device = cuda_device_of(base);
    for (int i = 0; i < TIMESTAMP_COUNT; i++)
        if (device->timestamps[i])
            device->driver->EventDestroy(device->timestamps[i]);
    for (int i = 0; i < STREAM_MAX; i++)
        if (device->streams[i])
            device->driver->StreamDestroy(device->streams[i]);
    if (device->module)
        device->driver->ModuleUnload(device->module);
    if (device->context) {
        device->driver->CtxSetCurrent(NULL);
        device->driver->DevicePrimaryCtxRelease(device->handle);
    }
    free(device);
}

static int64_t cpu_ns(struct device *base)
{
    return thread_cpu_ns(NULL) + staging_cpu_ns(cuda_device_of(base)->staging);
}

static uint64_t free_bytes(struct device *base)
{
    size_t available = 0;
    size_t total = 0;
    (void)CUDA_TRY(cuda_device_of(base), "ask for free memory", MemGetInfo(&available, &total));
    return available;
}

static void copy_batch(struct cuda_device *device, CUstream stream, const struct copy *copy)
{
    if (device->driver->MemcpyBatchAsync) {
        CUdeviceptr to[BATCH_PIECES_MAX];
        CUdeviceptr from[BATCH_PIECES_MAX];
        size_t sizes[BATCH_PIECES_MAX];
        for (uint32_t i = 0; i < copy->pieces; i++) {
            to[i] = cuda_buffer_of(copy->to)->address + copy->to_offset + i * copy->stride;
            from[i] = cuda_buffer_of(copy->from)->address + copy->from_offset + i * copy->stride;
            sizes[i] = copy->size_bytes;
        }
        struct batch_attributes attributes = {.source_access_order = BATCH_READS_IN_STREAM_ORDER};
        size_t first_piece = 0;
        size_t failed_piece = 0;
        (void)CUDA_TRY(device, "copy a batch",
                       MemcpyBatchAsync(to, from, sizes, copy->pieces, &attributes, &first_piece, 1,
                                        &failed_piece, stream));
        return;
    }
    fault_set(&device->base.fault, FAULT_UNSUPPORTED, "It needs driver 570.",
              "the batch copy call is not available");
}

static CUcontext owner(const struct cuda_device *device, const struct cuda_buffer *buffer)
{
    return buffer->peer ? buffer->peer : device->context;
}

static void copy_by_dma(struct cuda_device *device, CUstream stream, const struct copy *copy)
{
    const struct cuda_buffer *to = cuda_buffer_of(copy->to);
    const struct cuda_buffer *from = cuda_buffer_of(copy->from);
    const CUdeviceptr to_address = to->address + copy->to_offset;
    const CUdeviceptr from_address = from->address + copy->from_offset;
    const size_t size = copy->size_bytes;
    if (from->staging)
        staging_copy(from->staging, from->host + copy->from_offset, to_address, size, true);
    else if (to->staging)
        staging_copy(to->staging, to->host + copy->to_offset, from_address, size, false);
    else if (from->host)
        (void)CUDA_TRY(device, "copy to the GPU",
                       MemcpyHtoDAsync(to_address, from->host + copy->from_offset, size, stream));
    else if (to->host)
        (void)CUDA_TRY(device, "copy from the GPU",
                       MemcpyDtoHAsync(to->host + copy->to_offset, from_address, size, stream));
    else if (to->peer || from->peer)
        (void)CUDA_TRY(device, "copy between GPUs",
                       MemcpyPeerAsync(to_address, owner(device, to), from_address,
                                       owner(device, from), size, stream));
    else
        (void)CUDA_TRY(device, "copy within the GPU",
                       MemcpyDtoDAsync(to_address, from_address, size, stream));
}

static void copy_within_pieces(struct cuda_device *device, CUstream stream, const struct copy *copy)
{
    /* A kernel that touched memory out of its reach would ruin the context for good. */
    const bool direct = cuda_buffer_of(copy->to)->direct && cuda_buffer_of(copy->from)->direct;
    if (engine_traits[copy->engine].needs_locked && !direct) {
        fault_set(&device->base.fault, FAULT_UNSUPPORTED, "Choose the dma engine.",
                  "the %s engine needs memory that the GPU can reach directly",
                  NAME_OF(copy_engines, copy->engine));
        return;
    }
    switch (copy->engine) {
    case ENGINE_DMA:
    case ENGINE_GRAPH: copy_by_dma(device, stream, copy); break;
    case ENGINE_KERNEL: cuda_copy_by_kernel(device, stream, copy); break;
    case ENGINE_BATCH: copy_batch(device, stream, copy); break;
    case ENGINE_COUNT: break;
    }
}

static void copy_bytes(struct device *base, int stream_index, const struct copy *copy)
{
    struct cuda_device *device = cuda_device_of(base);
    CUstream stream = cuda_stream(device, stream_index);
    for (uint64_t done = 0; done < copy->size_bytes && !device_failed(base);) {
        const struct span to = cuda_first_piece(
            (struct span){copy->to, copy->to_offset + done, copy->size_bytes - done});
        const struct span from =
            cuda_first_piece((struct span){copy->from, copy->from_offset + done, to.size_bytes});
        copy_within_pieces(device, stream,
                           &(struct copy){to.buffer, from.buffer, to.offset, from.offset,
                                          from.size_bytes, copy->engine, copy->pieces,
                                          copy->stride});
        done += from.size_bytes;
    }
}

static void submit(struct device *base, int stream_index)
{
    struct cuda_device *device = cuda_device_of(base);
    CUstream stream = cuda_stream(device, stream_index);
    const CUresult result =
        device_failed(base) ? CUDA_SUCCESS : device->driver->StreamQuery(stream);
    if (result != CUDA_ERROR_NOT_READY)
        driver_check(device->driver, result, "send work to the GPU", &base->fault);
}

static void drain(struct device *base, int stream_index)
{
    struct cuda_device *device = cuda_device_of(base);
    CUstream stream = cuda_stream(device, stream_index);
    (void)CUDA_TRY(device, "wait for the GPU", StreamSynchronize(stream));
}

static void place_timestamp(struct device *base, int stream_index, int timestamp)
{
    struct cuda_device *device = cuda_device_of(base);
    CUstream stream = cuda_stream(device, stream_index);
    const unsigned flags =
        timestamp < WAKING_TIMESTAMP_COUNT ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT;
    if (!device->timestamps[timestamp])
        (void)CUDA_TRY(device, "make an event", EventCreate(&device->timestamps[timestamp], flags));
    (void)CUDA_TRY(device, "record an event", EventRecord(device->timestamps[timestamp], stream));
}

static bool reached(struct device *base, int timestamp)
{
    const struct cuda_device *device = cuda_device_of(base);
    if (device_failed(base))
        return true;
    const CUresult result = device->driver->EventQuery(device->timestamps[timestamp]);
    if (result == CUDA_ERROR_NOT_READY)
        return false;
    driver_check(device->driver, result, "ask after an event", &base->fault);
    return true;
}

static void await(struct device *base, int timestamp)
{
    struct cuda_device *device = cuda_device_of(base);
    /* After a failed call, a caller may wait for a timestamp that was never created. */
    if (device->timestamps[timestamp])
        (void)CUDA_TRY(device, "wait for the GPU", EventSynchronize(device->timestamps[timestamp]));
}

static int64_t between_ns(struct device *base, int earlier, int later)
{
    struct cuda_device *device = cuda_device_of(base);
    float elapsed_ms = 0;
    (void)CUDA_TRY(
        device, "read the time between events",
        EventElapsedTime(&elapsed_ms, device->timestamps[earlier], device->timestamps[later]));
    return llround((double)elapsed_ms * 1e6);
}

static unsigned read_attribute(struct cuda_device *device, CUdevice_attribute which)
{
    int value = 0;
    (void)CUDA_TRY(device, "describe the GPU", DeviceGetAttribute(&value, which, device->handle));
    return (unsigned)value;
}

/* The driver's error for a GPU that is closed to us varies with its version, and is "unknown error"
 * for a prohibited one. The compute mode says what happened. */
static void explain_closed(const struct driver *driver, int gpu, struct fault *fault)
{
    static const char see_mode[] = "See nvidia-smi -q -d COMPUTE, or choose another with --gpu.";
    CUdevice handle = 0;
    int mode = CU_COMPUTEMODE_DEFAULT;
    if (driver->DeviceGet(&handle, gpu) == CUDA_SUCCESS)
        driver->DeviceGetAttribute(&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, handle);
    if (fault_is_refusal(fault))
        /* No change of settings makes room for a context. */
        fault_set(fault, FAULT_UNUSABLE, "See what is using the GPU with nvidia-smi.", "%s",
                  fault->cause);
    else if (mode == CU_COMPUTEMODE_PROHIBITED)
        fault_set(fault, FAULT_UNUSABLE, see_mode, "the GPU's compute mode is prohibited");
    else if (mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS && fault->kind == FAULT_UNUSABLE)
        fault_set(fault, FAULT_UNUSABLE, see_mode,
                  "the GPU is in exclusive mode, and another process has it");
}

struct device *cuda_device_open(struct machine *machine, const struct driver *driver,
                                const struct numa *numa, int gpu, struct fault *fault)
{
    static const struct device_ops ops = {
        .close = close_device,
        .cpu_ns = cpu_ns,
        .free_bytes = free_bytes,
        .allocate = cuda_allocate,
        .release = cuda_release,
        .extend = cuda_extend,
        .shrink = cuda_shrink,
        .record = cuda_record,
        .replay = cuda_replay,
        .release_graph = cuda_release_graph,
        .fill = cuda_fill,
        .verify = cuda_verify,
        .copy = copy_bytes,
        .compute = cuda_compute,
        .hold = cuda_hold,
        .blend = cuda_blend,
        .submit = submit,
        .drain = drain,
        .timestamp = place_timestamp,
        .reached = reached,
        .await = await,
        .between_ns = between_ns,
    };
    struct cuda_device *device = allocate(1, sizeof *device);
    device->base = (struct device){.ops = &ops, .machine = machine, .gpu = gpu};
    device->driver = driver;
    device->numa = numa;
    device->context = cuda_enter(device, gpu, &device->handle);
    device->multiprocessors = read_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    device->threads_per_multiprocessor =
        read_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    if (device_failed(&device->base)) {
        *fault = device->base.fault;
        explain_closed(driver, gpu, fault);
        close_device(&device->base);
        return NULL;
    }
    /* Our kernels use no stack, and the default one is half of a context's memory. */
    driver->CtxSetLimit(CU_LIMIT_STACK_SIZE, 0);
    return &device->base;
}
