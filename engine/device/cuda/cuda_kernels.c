/* Loads and launches what kernels.cu defines. */
#include "engine/device/cuda/cuda_device.h"

#include "engine/base/embedded.h"

enum { BLOCK_THREADS = 256, VECTOR_BYTES = 16 };

static bool load_kernels(struct cuda_device *device)
{
    static const char *const names[KERNEL_COUNT] = {"copy_16", "copy_1", "compute", "blend",
                                                    "hold"};
    if (device->kernels[KERNEL_COUNT - 1] || device_failed(&device->base))
        return !device_failed(&device->base);
    if (!device->module)
        (void)CUDA_TRY(device, "load the kernels",
                       ModuleLoadData(&device->module, embedded_kernels.files[0].data));
    for (int i = 0; i < KERNEL_COUNT; i++)
        (void)CUDA_TRY(device, "load the kernels",
                       ModuleGetFunction(&device->kernels[i], device->module, names[i]));
    struct fault *fault = &device->base.fault;
    if (fault->kind == FAULT_UNUSABLE)
        fault_set(fault, FAULT_UNSUPPORTED,
                  "The driver compiles them with its libnvidia-ptxjitcompiler, so check that it is "
                  "whole.",
                  "%s", fault->cause);
    return !device_failed(&device->base);
}

static void launch(struct cuda_device *device, enum kernel kernel, uint64_t threads,
                   CUstream stream, void **arguments)
{
    const uint64_t blocks = CLAMP((threads + BLOCK_THREADS - 1) / BLOCK_THREADS, 1, INT32_MAX);
    if (load_kernels(device))
        (void)CUDA_TRY(device, "launch a kernel",
                       LaunchKernel(device->kernels[kernel], (unsigned)blocks, 1, 1, BLOCK_THREADS,
                                    1, 1, 0, stream, arguments, NULL));
}

void cuda_copy_by_kernel(struct cuda_device *device, CUstream stream, const struct copy *copy)
{
    CUdeviceptr to = cuda_buffer_of(copy->to)->address + copy->to_offset;
    CUdeviceptr from = cuda_buffer_of(copy->from)->address + copy->from_offset;
    size_t size = copy->size_bytes;
    const bool aligned_alike = (to - from) % VECTOR_BYTES == 0;
    /* One thread per element is the fastest launch shape within GPU memory, and no other shape is
     * faster across the link. */
    const uint64_t threads = aligned_alike ? size / VECTOR_BYTES : size;
    launch(device, aligned_alike ? KERNEL_COPY_16 : KERNEL_COPY_1, threads, stream,
           (void *[]){&to, &from, &size});
}

void cuda_compute(struct device *base, int stream, uint32_t rounds)
{
    struct cuda_device *device = cuda_device_of(base);
    CUdeviceptr nowhere = 0;
    /* The kernel fills the GPU, so that kernels in different streams run one after another, as real
     * ones do. */
    launch(device, KERNEL_COMPUTE,
           (uint64_t)device->multiprocessors * device->threads_per_multiprocessor,
           cuda_stream(device, stream), (void *[]){&nowhere, &rounds});
}

void cuda_hold(struct device *base, int stream, int64_t duration_ns)
{
    struct cuda_device *device = cuda_device_of(base);
    launch(device, KERNEL_HOLD, (uint64_t)device->multiprocessors * BLOCK_THREADS,
           cuda_stream(device, stream), (void *[]){&duration_ns});
}

void cuda_blend(struct device *base, int stream, struct buffer *screen, struct buffer *frame,
                uint64_t pixels)
{
    struct cuda_device *device = cuda_device_of(base);
    if (device_failed(base))
        return;
    launch(device, KERNEL_BLEND, pixels, cuda_stream(device, stream),
           (void *[]){&cuda_buffer_of(screen)->address, &cuda_buffer_of(frame)->address, &pixels});
}
