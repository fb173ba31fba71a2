// A program with a static runtime, whose copies the benchmark counts.
#include <cstdlib>
#include <cuda_runtime.h>

static const size_t SIZE_BYTES = 1 << 20;

static __attribute__((noinline)) bool upload(void *gpu, const void *host)
{
    return cudaMemcpy(gpu, host, SIZE_BYTES, cudaMemcpyHostToDevice) == cudaSuccess;
}

static __attribute__((noinline)) bool download(void *host, const void *gpu)
{
    return cudaMemcpyAsync(host, gpu, SIZE_BYTES / 2, cudaMemcpyDefault) == cudaSuccess;
}

static __global__ void nothing()
{
}

// So many kernels get records only in windows, and the copies between those must count too.
static void launch(int count)
{
    for (int i = 0; i < count; i++)
        nothing<<<1, 1>>>();
}

int main()
{
    char *gpu = nullptr;
    void *pinned = nullptr;
    void *pageable = calloc(SIZE_BYTES, 1);
    bool good = cudaMalloc(&gpu, 2 * SIZE_BYTES) == cudaSuccess &&
                cudaMallocHost(&pinned, SIZE_BYTES) == cudaSuccess;
    launch(80000);
    for (int i = 0; good && i < 5000; i++) {
        launch(100);
        good = upload(gpu, pageable) && download(pinned, gpu) &&
               cudaMemcpy(gpu + SIZE_BYTES, gpu, 4096, cudaMemcpyDeviceToDevice) == cudaSuccess;
    }
    return good && cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
